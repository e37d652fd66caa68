#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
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

  [[nodiscard]] std::vector<Resource> resources() const { return tracker_.resources(); }
  [[nodiscard]] std::vector<Leak> leaks() const { return tracker_.leaks(); }

 private:
  void note_processes(const std::vector<ProcessUsage>& processes);

  forecast::Tracker tracker_;
  std::map<std::pair<std::string, std::string>, GaugeSummary> gauges_;
  std::deque<std::string> ended_;  ///< Series whose gauges are still kept.
  std::vector<ProcessSummary> processes_;
  std::vector<Event> events_;
  std::vector<std::string> notices_;
};

/// The growth that the findings with this `resource` explain, if there is any.
std::optional<Growth> growth_of(std::string_view resource, std::span<const Leak> leaks);

}  // namespace oomcast::monitor
