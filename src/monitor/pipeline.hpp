#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/report.hpp"
#include "forecast/tracker.hpp"

namespace oomcast::monitor {

/// Observations in, alerts and a report out. Live jobs and replayed logs both go through here.
class Pipeline {
 public:
  struct Raised {
    Series series;
    Alert alert;
  };

  static constexpr std::size_t most_processes = 32;
  static constexpr std::size_t most_events = 1000;

  explicit Pipeline(const forecast::Options& options) : tracker_(options) {}

  std::vector<Raised> take(const Observation& observation);
  std::optional<Alert> take(const Reading& reading) { return tracker_.observe(reading.series, reading.sample); }

  /// All that has been seen so far. The run is the caller's to add.
  [[nodiscard]] Report report() const;

  /// How host memory grows, if it leaks.
  [[nodiscard]] std::optional<Growth> host_growth() const;

 private:
  void note_processes(const std::vector<ProcessUsage>& processes);

  forecast::Tracker tracker_;
  std::map<std::pair<std::string, std::string>, GaugeSummary> gauges_;
  std::vector<ProcessSummary> processes_;
  std::vector<Event> events_;
  std::vector<std::string> notices_;
};

}  // namespace oomcast::monitor
