#include "store/profile_store.hpp"

#include <algorithm>

#include "base/command_line.hpp"
#include "base/digest.hpp"
#include "base/text.hpp"
#include "store/json_file.hpp"

namespace oomcast::store {
namespace {

constexpr JsonFormat profile_format{"oomcast-profile", 1, "delete it, and the job's profile is learned again"};

Json json_of(const std::vector<Bytes>& sizes) {
  Json array = Json::array();
  for (const Bytes size : sizes) array.push_back(size.rounded());
  return array;
}

Json json_of(const RunPattern& run) {
  Json memory = Json::object();
  for (const auto& [name, pattern] : run.memory) {
    memory[name] = {
        {"warm_up_s", pattern.warm_up.count()}, {"plateau_bytes", pattern.plateau.rounded()},
        {"peak_bytes", pattern.peak.rounded()}, {"period_s", pattern.period ? Json(pattern.period->count()) : Json()},
        {"lows", json_of(pattern.lows)},        {"highs", json_of(pattern.highs)}};
  }
  return {{"gpu_model", run.gpu_model}, {"memory", memory}};
}

double amount_from(const Json& json) {
  const double amount = json;
  if (amount < 0 || amount > largest_size.count()) throw std::invalid_argument("out of range");
  return amount;
}

std::vector<Bytes> sizes_from(const Json& json) {
  if (!json.is_array() || json.empty()) throw std::invalid_argument("no sizes");
  std::vector<Bytes> sizes;
  for (const Json& size : json) sizes.emplace_back(amount_from(size));
  return sizes;
}

RunPattern run_from(const Json& json) {
  RunPattern run{.gpu_model = printable(json.at("gpu_model").get<std::string>())};
  for (const auto& [name, pattern] : json.at("memory").items()) {
    const Json& period = pattern.at("period_s");
    run.memory[printable(name)] = {
        .warm_up = Seconds(amount_from(pattern.at("warm_up_s"))),
        .plateau = Bytes(amount_from(pattern.at("plateau_bytes"))),
        .peak = Bytes(amount_from(pattern.at("peak_bytes"))),
        .period = period.is_null() ? std::nullopt : std::optional(Seconds(amount_from(period))),
        .lows = sizes_from(pattern.at("lows")),
        .highs = sizes_from(pattern.at("highs"))};
  }
  return run;
}

}  // namespace

std::filesystem::path ProfileStore::path_of(const std::string& project, const std::string& job) const {
  // No command or name holds a line break, so none of them gives the file of a profile that has no project.
  return folder_ / (Digest().add(project).add("\n").add(job).text() + ".json");
}

std::vector<std::filesystem::path> ProfileStore::list() const { return files_in(folder_, ".json"); }

Profile ProfileStore::read(const std::filesystem::path& path) {
  Profile profile;
  read_json(path, profile_format, [&](const Json& json) {
    profile.job = masked_command(printable(json.at("job").get<std::string>()), Masker::of_this_process());
    profile.project = Masker::of_this_process().text(printable(json.value("project", "")));
    for (const Json& run : json.at("runs")) profile.runs.push_back(run_from(run));
  });
  return profile;
}

void ProfileStore::add(const std::string& project, const std::string& job, const RunPattern& run) const {
  const auto path = path_of(project, job);
  auto runs = read(path).runs;
  if (std::ranges::count(runs, run.gpu_model, &RunPattern::gpu_model) >= std::ptrdiff_t{most_runs})
    runs.erase(std::ranges::find(runs, run.gpu_model, &RunPattern::gpu_model));
  runs.push_back(run);
  Json array = Json::array();
  for (const RunPattern& each : runs) array.push_back(json_of(each));
  write_json(path, profile_format,
             {{"project", Masker::of_this_process().text(project)}, {"job", job}, {"runs", array}});
}

}  // namespace oomcast::store
