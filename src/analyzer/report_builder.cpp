#include "analyzer/report_builder.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace oomcast::analyzer {

void ReportBuilder::add(const Tick& tick) {
  for (const Reading& reading : tick.readings) curves_->add(reading);
  for (const Gauge& gauge : tick.gauges) {
    GaugeSummary& summary = gauges_[{gauge.subject, gauge.name}];
    summary = {gauge, std::max(summary.peak, gauge.value)};
    curves_->add(gauge, {tick.time, Bytes(gauge.value), Bytes(gauge.value)});
  }
  for (const ProcessUsage& process : tick.processes) curves_->add(process, {tick.time, process.used, process.used});
  if (!tick.processes.empty()) add_processes(tick.processes);
  for (const std::string& notice : tick.notices) add_notice(notice);
}

void ReportBuilder::add(const Event& event) {
  // The events that say how a job ended come last, so they have room of their own.
  const bool may_be_the_end = event.is_fatal_oom() || event.kind == EventKind::stopped;
  if (events_.size() < (may_be_the_end ? 2 : 1) * most_events) {
    events_.push_back(event);
  } else {
    add_notice(
        fmt::format("the report lists only the first {} events, and those that may have ended the job", most_events));
  }
}

void ReportBuilder::forget(const SeriesId& series) {
  curves_->forget(series);
  std::erase_if(gauges_, [&](const auto& entry) { return entry.first.first == series; });
}

void ReportBuilder::add_activity(const SeriesId& series, GpuActivity& activity) const {
  if (series.kind() != Kind::gpu) return;
  for (auto gauge = gauges_.lower_bound({series, ""}); gauge != gauges_.end() && gauge->first.first == series; ++gauge)
    activity.note(gauge->first.second, gauge->second.last.value);
}

Report ReportBuilder::report() const {
  Report report{.events = events_, .processes = processes_, .notices = notices_, .curve_store = curves_};
  for (const auto& [key, gauge] : gauges_) report.gauges.push_back(gauge);
  return report;
}

void ReportBuilder::add_processes(const std::vector<ProcessUsage>& processes) {
  const auto known_count = std::ssize(processes_);
  for (const ProcessUsage& process : processes) {
    const auto known_end = processes_.begin() + known_count;
    const auto known = std::find_if(processes_.begin(), known_end, [&](const ProcessSummary& summary) {
      return summary.last.pid == process.pid && summary.last.start_ticks == process.start_ticks;
    });
    if (known == known_end) {
      processes_.push_back({process, process.used});
    } else {
      *known = {process, std::max(known->peak, process.used)};
    }
  }
  std::ranges::sort(processes_, std::greater(), &ProcessSummary::peak);
  processes_.resize(std::min(processes_.size(), CurveStore::most_processes));
}

void ReportBuilder::add_notice(const std::string& notice) {
  if (std::ranges::count(notices_, notice) == 0) notices_.push_back(notice);
}

}  // namespace oomcast::analyzer
