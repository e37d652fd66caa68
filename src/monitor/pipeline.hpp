#pragma once

#include <map>
#include <memory>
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

  static constexpr std::size_t most_processes = Chronicle::most_processes;
  static constexpr std::size_t most_events = 1000;

  explicit Pipeline(const forecast::Options& options);

  std::vector<Raised> take(const Observation& observation);
  std::optional<Alert> take(const Reading& reading);

  /// All that has been seen so far. The run is the caller's to add.
  [[nodiscard]] Report report() const { return report_with(tracker_.resources()); }

  /// The same, with the latest usage even if that may be the job exiting.
  [[nodiscard]] Report live_report() const { return report_with(tracker_.live_resources()); }

  void expect_end(Seconds job_end) { tracker_.expect_end(job_end); }
  void forget(const std::string& name);
  void note_company(const std::string& name, const Company& company) { tracker_.note_company(name, company); }
  [[nodiscard]] std::vector<SeriesMemento> save() const { return tracker_.save(); }
  void restore(const std::vector<SeriesMemento>& mementos) { tracker_.restore(mementos); }

  [[nodiscard]] std::vector<Resource> resources() const { return tracker_.resources(); }
  [[nodiscard]] std::vector<Leak> leaks() const { return tracker_.leaks(); }
  [[nodiscard]] std::optional<RunPattern> pattern() const { return tracker_.pattern(); }

 private:
  /// A candidate model sees all that the active one sees, and its alerts go only into the report.
  struct Understudy {
    forecast::Tracker tracker;
    Shadow said;
  };

  [[nodiscard]] Report report_with(std::vector<Resource> resources) const;
  void end(const std::string& name);
  [[nodiscard]] Reading with_activity(Reading reading) const;
  void note_processes(const std::vector<ProcessUsage>& processes);

  forecast::Tracker tracker_;
  std::shared_ptr<Chronicle> chronicle_;
  std::optional<Understudy> understudy_;
  std::map<std::pair<std::string, std::string>, GaugeSummary> gauges_;
  std::vector<ProcessSummary> processes_;
  std::vector<Event> events_;
  std::vector<std::string> notices_;
};

/// The growth that the findings with this `resource` explain, if there is any.
std::optional<Growth> growth_of(std::string_view resource, std::span<const Leak> leaks);

}  // namespace oomcast::monitor
