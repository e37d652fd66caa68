#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "data/report.hpp"
#include "forecast/tracker.hpp"

namespace oomcast::analyzer {

/// Observations in, alerts and a report out. Live jobs and replayed logs both go through here.
class Pipeline {
 public:
  struct Raised {
    Series series;
    Alert alert;
  };

  static constexpr std::size_t most_processes = CurveStore::most_processes;
  static constexpr std::size_t most_events = 1000;

  explicit Pipeline(const forecast::Options& options);

  std::vector<Raised> take(const Observation& observation);
  std::optional<Alert> take(const Reading& reading);

  /// All that has been seen so far. The run is the caller's to add.
  [[nodiscard]] Report report() const { return report_with(tracker_.resources()); }

  /// The same, with the latest usage even if that may be the job exiting.
  [[nodiscard]] Report live_report() const { return report_with(tracker_.live_resources()); }

  void expect_end(Seconds job_end) { tracker_.expect_end(job_end); }
  void forget(const SeriesId& name);
  void note_peers(const SeriesId& name, const PeerEvidence& peer_evidence) { tracker_.note_peers(name, peer_evidence); }
  [[nodiscard]] std::vector<SavedSeries> save() const { return tracker_.save(); }
  void restore(const std::vector<SavedSeries>& saved_series) { tracker_.restore(saved_series); }

  [[nodiscard]] std::vector<Resource> resources() const { return tracker_.resources(); }
  [[nodiscard]] std::vector<Leak> leaks() const { return tracker_.leaks(); }
  [[nodiscard]] std::optional<RunPattern> pattern() const { return tracker_.pattern(); }

 private:
  /// A candidate model sees all that the active one sees, and its alerts go only into the report.
  struct ShadowTracker {
    forecast::Tracker tracker;
    Shadow said;
  };

  [[nodiscard]] Report report_with(std::vector<Resource> resources) const;
  void end(const SeriesId& name);
  [[nodiscard]] Reading with_activity(Reading reading) const;
  void note_processes(const std::vector<ProcessUsage>& processes);

  forecast::Tracker tracker_;
  std::shared_ptr<CurveStore> curve_store_;
  std::optional<ShadowTracker> shadow_;
  std::map<std::pair<SeriesId, std::string>, GaugeSummary> gauges_;
  std::vector<ProcessSummary> processes_;
  std::vector<Event> events_;
  std::vector<std::string> notices_;
};

/// The growth that the findings with this `resource` explain, if there is any.
std::optional<Growth> growth_of(const SeriesId& resource, std::span<const Leak> leaks);

}  // namespace oomcast::analyzer
