#include "monitor/pipeline.hpp"

#include <algorithm>
#include <functional>

namespace oomcast::monitor {

std::vector<Pipeline::Raised> Pipeline::take(const Observation& observation) {
  for (const std::string& name : observation.ended) tracker_.end(name);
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

std::optional<Growth> Pipeline::host_growth() const {
  for (const char* const name : {"job", "shm", "address-space"}) {
    if (const auto growth = tracker_.growth_of(name)) return growth;
  }
  return std::nullopt;
}

Report Pipeline::report() const {
  Report report{.resources = tracker_.resources(), .events = events_, .processes = processes_, .notices = notices_};
  for (const auto& [key, gauge] : gauges_) report.gauges.push_back(gauge);
  return report;
}

}  // namespace oomcast::monitor
