#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/saved_state.hpp"
#include "forecast/alert_policy.hpp"
#include "forecast/exit_filter.hpp"
#include "forecast/forecaster.hpp"
#include "forecast/profile/profile_judge.hpp"
#include "forecast/rules/steps.hpp"

namespace oomcast::forecast {

/// Follows all the series of one job: each has its own forecaster and its own thread of alerts.
///
/// A series that is part of another (one process on a GPU) is forecast but does not alert. The whole does, since it is
/// the sum that runs out, and names the parts that grow.
class Tracker {
 public:
  /// Ended series are forgotten, oldest first, beyond this number.
  static constexpr std::size_t most_ended = 64;

  static constexpr std::size_t most_compact_alerts = 8;

  explicit Tracker(const Options& options) : options_(options), profile_(options) {}

  std::optional<Alert> observe(const Series& series, const Sample& sample);

  /// Notes that a series will get no more samples. Returns the name of the series that is forgotten for it, if any.
  std::optional<SeriesId> end(const SeriesId& name);

  /// As if the series had never been.
  void forget(const SeriesId& name);

  /// For when `Options::job_end` is learnt late.
  void expect_end(Seconds job_end);

  /// Each series in order of appearance, as of the last sample before the job began to exit.
  [[nodiscard]] std::vector<Resource> resources() const;

  /// The same, but with the usage and limit of the very last sample.
  [[nodiscard]] std::vector<Resource> live_resources() const;

  /// Counts for the series' coming samples, until its growth stops.
  void note_peers(const SeriesId& name, const PeerEvidence& peer_evidence);

  /// Of the series that go on.
  [[nodiscard]] std::vector<SavedSeries> save() const;

  /// Before any sample. A series whose forecaster was of another kind begins afresh.
  void restore(const std::vector<SavedSeries>& saved_series);

  /// The series that leak, as of that same sample.
  [[nodiscard]] std::vector<Leak> leaks() const;

  /// What this run adds to its job's profile. Empty unless it has shown that it does not leak.
  [[nodiscard]] std::optional<RunPattern> pattern() const { return profile_.pattern(); }

 private:
  struct Track {
    std::size_t order = 0;
    Seconds latest{};
    Resource resource;
    std::unique_ptr<Forecaster> forecaster;  ///< Null once the series has ended.
    bool has_stepped = false;
    StepRule step_rule;
    StepLog step_log;
    AlertPolicy policy;
    ExitFilter exit;
    PeerEvidence peer_evidence;
  };

  Track& track_of(const Series& series);
  Forecast forecast_of(Track& track, const Sample& sample) const;
  void add_peer_evidence(Track& track) const;
  [[nodiscard]] bool has_left(const Track& part) const;
  [[nodiscard]] std::vector<const Resource*> growing_parts(const SeriesId& whole, Seconds now) const;

  Options options_;
  ProfileJudge profile_;
  std::map<SeriesId, Track> tracks_;
  std::deque<SeriesId> ended_;
  std::size_t tracks_seen_ = 0;
};

}  // namespace oomcast::forecast
