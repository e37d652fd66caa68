#include "monitor/notifier.hpp"

#include "core/command_line.hpp"
#include "core/text.hpp"
#include "monitor/errands.hpp"
#include "monitor/job_topic.hpp"

namespace oomcast::monitor {
namespace {

constexpr Seconds delivery_patience = 4s;
static_assert(delivery_patience + notify::CourierLink::overtime < 5s, "the promised bound on the delay of the exit");
constexpr std::size_t longest_job = 200;

Reporter reporter_for(const Settings& settings, const Run& run, int root, const collect::Environment& environment) {
  const std::string job =
      settings.name ? shortened(*settings.name, longest_job) : shortened_command(run.command, longest_job);
  const auto slurm = environment.find("SLURM_JOB_ID");
  const std::string suffix = slurm == environment.end() ? "" : " (Slurm " + shortened(slurm->second, 20) + ")";
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink(collect::proc_path(root, "cwd"), ignored);
  return {{.run = run,
           .job = printable(job + suffix),
           .is_recorded = settings.record,
           .origin = std::chrono::system_clock::now()},
          job_topic(run.command, settings.name, folder, environment)};
}

}  // namespace

Notifier::Notifier(const Settings& settings, const Run& run, int root, const collect::Environment& environment)
    : reporter_(reporter_for(settings, run, root, environment)), link_(errand_for(settings, run.id)) {}

void Notifier::tell(const Event& event) {
  if (has_ended_) {
    reporter_.hold(event);
  } else {
    link_.post(reporter_.tell(event));
  }
}

void Notifier::conclude(const Report& report) {
  for (notify::News& news : reporter_.conclude(report)) link_.post(std::move(news));
  link_.wind_up(delivery_patience);
}

std::vector<std::string> Notifier::finish() {
  const auto remainders = link_.finish();
  std::vector<std::string> notices = link_.look_after();
  for (const Remainder& remainder : remainders) {
    if (auto notice = undelivered_notice(remainder)) notices.push_back(std::move(*notice));
  }
  return notices;
}

}  // namespace oomcast::monitor
