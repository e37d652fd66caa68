#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "data/tick.hpp"

namespace oomcast::analyzer {

/// Keeps the parts of a report that need no judgement, in bounded memory: curves, gauges, processes, events and
/// notices.
class ReportBuilder {
 public:
  static constexpr std::size_t most_events = 1000;

  explicit ReportBuilder(const CurveStore::Detail& detail) : curves_(std::make_shared<CurveStore>(detail)) {}

  /// Takes everything but the tick's events.
  void add(const Tick& tick);
  void add(const Event& event);
  void forget(const SeriesId& series);

  /// Adds to `activity` what the latest gauges of `series` say.
  void add_activity(const SeriesId& series, GpuActivity& activity) const;

  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  [[nodiscard]] Report report() const;

 private:
  void add_processes(const std::vector<ProcessUsage>& processes);
  void add_notice(const std::string& notice);

  std::shared_ptr<CurveStore> curves_;
  std::map<std::pair<SeriesId, std::string>, GaugeSummary> gauges_;
  std::vector<ProcessSummary> processes_;
  std::vector<Event> events_;
  std::vector<std::string> notices_;
};

}  // namespace oomcast::analyzer
