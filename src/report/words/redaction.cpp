#include "report/words/redaction.hpp"

namespace oomcast::report {

JobView without_code(const JobView& job) {
  const Report& whole = job.report;
  Report report{.run = whole.run,
                .resources = whole.resources,
                .gauges = whole.gauges,
                .curve_store = whole.curve_store,
                .hides_findings = true};
  if (report.run) report.run->command.clear();
  for (Resource& resource : report.resources) resource.series.labels.erase("limit_source");
  for (const Event& event : whole.events)
    report.events.push_back({.time = event.time, .kind = event.kind, .gpu_oom = event.gpu_oom});
  return {.identity = job.identity,
          .report = std::move(report),
          .is_left_to_run = job.is_left_to_run,
          .has_ended = job.has_ended};
}

Curves without_code(Curves curves) { return {.series = std::move(curves.series), .kinds = std::move(curves.kinds)}; }

}  // namespace oomcast::report
