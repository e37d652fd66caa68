#include "run/replay.hpp"

#include <fmt/format.h>

#include "analyzer/log_replay.hpp"
#include "base/units.hpp"
#include "store/recording/reader.hpp"

namespace oomcast::run {
namespace {

constexpr std::int64_t readings_per_progress = 4096;

Report replay_log(const std::filesystem::path& path, const ReplayOptions& options,
                  const std::function<void(double)>& progress) {
  analyzer::LogReplay log(options.forecast);
  std::int64_t count = 0;
  auto notices =
      logs::read_log(logs::open_log(path), options.log, [&](const Reading& reading, std::optional<double> share) {
        log.take(reading);
        if (++count % readings_per_progress == 0 && share) progress(*share);
      });
  return log.finish(std::move(notices));
}

Report replay_recording(const std::filesystem::path& path, const ReplayOptions& options,
                        const std::function<void(double)>& progress) {
  analyzer::Pipeline pipeline(options.forecast);
  const Kind limited_kind = options.log.kind.value_or(Kind::host);
  store::read_samples(path, [&](Reading reading, double share) {
    if (options.log.limit && reading.series.id.kind() == limited_kind &&
        (limited_kind == Kind::gpu || reading.series.id == host_memory)) {
      reading.sample.limit = options.log.limit;
      reading.series.labels.erase("limit_source");
    }
    pipeline.take(reading);
    progress(share);
  });
  const Report recorded = store::read_recording(path);
  pipeline.take(Observation{.events = recorded.events});
  Report report = pipeline.report();
  std::ranges::copy_if(recorded.findings, std::back_inserter(report.findings),
                       [leaks = pipeline.leaks()](const Finding& finding) {
                         return analyzer::growth_of(finding.resource, leaks).has_value();
                       });
  if (!report.findings.empty()) report.sources = recorded.sources;
  report.environment = recorded.environment;
  // With another limit, the curves are the replay's own.
  if (!options.log.limit) report.curve_store = store::read_with_curves(path).curve_store;
  return report;
}

}  // namespace

Report replay(const std::filesystem::path& path, const ReplayOptions& options,
              const std::function<void(double)>& progress) {
  Report report = store::looks_like_recording(path) ? replay_recording(path, options, progress)
                                                    : replay_log(path, options, progress);
  report.notices.insert(report.notices.end(), options.notices.begin(), options.notices.end());
  if (std::ranges::any_of(report.resources, [](const Resource& resource) { return !resource.limit; })) {
    report.notices.emplace_back(
        "the file gives no limit, so there is no time left and no warning; add one, for example --limit 24GiB");
  }
  const auto exceeds = [&](const Resource& resource) {
    return resource.limit == options.log.limit && resource.peak > options.log.limit;
  };
  if (options.log.limit && std::ranges::any_of(report.resources, exceeds)) {
    report.notices.push_back(fmt::format("usage goes above the --limit of {}; a number without a unit is bytes",
                                         format_size(*options.log.limit)));
  }
  return report;
}

}  // namespace oomcast::run
