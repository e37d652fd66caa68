#include "run/settings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "collect/proc/system_files.hpp"
#include "store/model_store.hpp"
#include "store/profile_store.hpp"

namespace oomcast::run {

std::string project_of(int pid) {
  return collect::SystemFiles().read_link(collect::proc_path(pid, "cwd")).value_or("");
}

std::vector<std::string> load_models_and_profile(Settings& settings, const std::optional<std::string>& command) {
  std::vector<std::string> notices;
  const auto attempt = [&](std::string_view otherwise, const auto& step) {
    try {
      step();
      return true;
    } catch (const UserError& error) {
      notices.push_back(fmt::format("{}: {}", otherwise, error.what()));
      return false;
    }
  };
  forecast::Options& options = settings.forecast;
  const store::ModelStore models(settings.home);
  const bool has_models = options.engine != forecast::EngineChoice::rules && attempt("the rules decide", [&] {
                            if (!options.model) options.model = models.find("active");
                          });
  if (has_models && !options.candidate) {
    attempt("the candidate model is not used", [&] {
      if (models.roles().candidate) options.candidate = models.find("candidate");
    });
  }
  if (const auto job = settings.name ? settings.name : command;
      job && settings.use_profiles && !settings.project.empty()) {
    attempt("the job's profile is not used", [&] {
      const auto path = store::ProfileStore(settings.home).path_of(settings.project, *job);
      options.profile = {*job, store::ProfileStore::read(path).runs};
    });
  }
  if (settings.fails_on_leak) options.profile.runs.clear();
  return notices;
}

std::optional<std::string> add_to_profile(const Settings& settings, const Report& report, const RunPattern& pattern) {
  const std::string& job = settings.forecast.profile.job;
  const bool lost_a_process = std::ranges::any_of(report.events, &Event::is_fatal_oom);
  if (job.empty() || !report.run || report.run->exit.code != 0 || lost_a_process || report.leaks()) return std::nullopt;
  try {
    store::ProfileStore(settings.home).add(settings.project, job, pattern);
    return std::nullopt;
  } catch (const std::runtime_error& error) {
    return fmt::format("this run is not added to the job's profile: {}", error.what());
  }
}

}  // namespace oomcast::run
