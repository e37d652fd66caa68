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

  /// Adds everything except the tick's events.
  void add(const Tick& tick);
  void add(const Event& event);
  void add_notice(std::string_view notice);
  void forget(const SeriesId& series);
  void mask_curves(const Masker& secrets) { curves_->mask(secrets); }

  /// Adds to `activity` the values of the latest gauges of `series`.
  void add_activity(const SeriesId& series, GpuActivity& activity) const;

  [[nodiscard]] const std::vector<Event>& events() const { return events_; }
  [[nodiscard]] Report report() const;

 private:
  void add_processes(const std::vector<ProcessUsage>& processes);

  std::shared_ptr<CurveStore> curves_;
  std::map<std::pair<SeriesId, std::string>, GaugeSummary> gauges_;
  std::vector<ProcessSummary> processes_;
  std::vector<Event> events_;
  std::vector<std::string> notices_;
};

/// If `problem` is a lack of memory, adds whether that memory had been leaking, and changes the advice to match.
void add_history(Problem& problem, const Report& report, Seconds duration);

}  // namespace oomcast::analyzer
