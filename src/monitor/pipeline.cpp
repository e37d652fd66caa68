#include "monitor/pipeline.hpp"

#include <algorithm>
#include <functional>

namespace oomcast::monitor {

std::vector<Pipeline::Raised> Pipeline::take(const Observation& observation) {
  for (const std::string& name : observation.ended) {
    tracker_.end(name);
    ended_.push_back(name);
    if (ended_.size() <= forecast::Tracker::most_ended) continue;
    std::erase_if(gauges_, [&](const auto& entry) { return entry.first.first == ended_.front(); });
    ended_.pop_front();
  }
  std::vector<Raised> raised;
  for (const Reading& reading : observation.readings) {
    if (auto alert = take(reading)) raised.push_back({reading.series, std::move(*alert)});
  }
  for (const Gauge& gauge : observation.gauges) {
    GaugeSummary& summary = gauges_[{gauge.subject, gauge.name}];
    summary = {gauge, std::max(summary.peak, gauge.value)};
  }
  note_processes(observation.processes);
  for (const Event& event : observation.events) {
    if (events_.size() < most_events) events_.push_back(event);
  }
  for (const std::string& notice : observation.notices) {
    if (std::ranges::count(notices_, notice) == 0) notices_.push_back(notice);
  }
  return raised;
}

void Pipeline::note_processes(const std::vector<ProcessUsage>& processes) {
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
  processes_.resize(std::min(processes_.size(), most_processes));
}

Report Pipeline::report() const {
  Report report{.resources = tracker_.resources(), .events = events_, .processes = processes_, .notices = notices_};
  for (const auto& [key, gauge] : gauges_) report.gauges.push_back(gauge);
  return report;
}

std::optional<Growth> growth_of(std::string_view resource, std::span<const Leak> leaks) {
  const auto of_series = [&](std::string_view name) {
    const auto leak = std::ranges::find_if(leaks, [&](const Leak& each) { return each.series.name == name; });
    return leak != leaks.end() ? std::optional(leak->growth) : std::nullopt;
  };
  if (const auto growth = of_series(resource); growth || resource != host_resource) return growth;
  const auto in_dev_shm = of_series("shm");
  return in_dev_shm ? in_dev_shm : of_series("address-space");
}

}  // namespace oomcast::monitor
