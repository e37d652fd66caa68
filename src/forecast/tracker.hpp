#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "data/finding.hpp"
#include "data/forecast.hpp"
#include "forecast/alert_policy.hpp"
#include "forecast/ceiling/ceiling_finder.hpp"
#include "forecast/forecaster.hpp"
#include "forecast/growth_log.hpp"
#include "forecast/neighbours.hpp"
#include "forecast/options.hpp"
#include "forecast/profile_matcher.hpp"
#include "forecast/rules/steps.hpp"

namespace oomcast::forecast {

/// How a job has ended.
struct Ending {
  bool has_crashed = false;
  std::set<Kind> exhausted;  ///< The kinds of memory that ran out.
};

/// Makes the forecaster that `options` select.
std::unique_ptr<Forecaster> make_forecaster(const Options& options, Kind kind);

/// Follows all the series of one job. Each series has its own forecaster and its own alerts.
///
/// A series that is part of another, such as one process on a GPU, is forecast but raises no alert. The sum is what
/// runs out, so the whole series raises the alert, which names the parts that grow.
class Tracker {
 public:
  /// Ended series are forgotten, oldest first, beyond this number.
  static constexpr std::size_t most_ended = 64;

  static constexpr std::size_t most_compact_alerts = 8;

  explicit Tracker(const Options& options) : options_(options), profile_(options), neighbours_(options.loading_time) {}

  std::optional<Alert> observe(const Series& series, const Sample& sample);

  /// Notes that the job has a probe, through which it can be asked for surveys.
  void expect_surveys() { can_be_asked_ = true; }

  void add(const Survey& survey);

  /// Call this after each sample. Returns whether the job should be asked for a survey now.
  bool take_survey_request(Seconds now);

  /// `imported` is all the host memory that the imports of the job's `processes` have taken. Growth that they explain
  /// is not forecast.
  void note_imports(Bytes imported, std::size_t processes);

  /// Notes that the job has ended. From now on, a verdict describes the whole run.
  void end_job(Ending ending) { ending_ = std::move(ending); }

  /// Call this after `end_job`, with the causes of the host's growth over the whole run. Returns the alerts for leaks
  /// that have had none.
  std::vector<std::pair<Series, Alert>> conclude(std::span<const Finding> host_findings);

  /// Notes that a series will get no more samples. Returns the series that is forgotten to make room, if any.
  std::optional<SeriesId> end(const SeriesId& name);

  /// Removes a series with its alerts.
  void forget(const SeriesId& name);

  /// Sets `Options::job_end`, if it becomes known late.
  void expect_end(Seconds job_end);

  /// Each series in order of appearance, as of the last sample before the job began to exit.
  [[nodiscard]] std::vector<Resource> resources() const;

  /// Like `resources`, but with the usage and limit of the very last sample.
  [[nodiscard]] std::vector<Resource> live_resources() const;

  /// The evidence applies to the series' next samples, until its growth stops.
  void note_peers(const SeriesId& name, const PeerEvidence& peer_evidence);

  Neighbours& neighbours() { return neighbours_; }

  [[nodiscard]] bool has_excused_growth() const { return profile_.has_excused(); }

  /// The state of each series that has not ended.
  [[nodiscard]] std::vector<SavedSeries> save() const;

  /// Call this before the first sample. A series that was saved by another kind of forecaster starts afresh.
  void restore(const std::vector<SavedSeries>& saved_series);

  /// The growth whose cause should be sought, as of the last sample before the job began to exit.
  [[nodiscard]] std::vector<Leak> leaks() const;

  /// What this run adds to its job's profile. Empty unless the run has shown that it does not leak.
  [[nodiscard]] std::optional<RunPattern> pattern() const;

 private:
  struct Track {
    std::size_t order = 0;
    Seconds latest{};
    Resource resource;
    std::unique_ptr<Forecaster> forecaster;  ///< Null once the series has ended.
    bool has_stepped = false;
    StepRule step_rule;
    StepRule batch_rule;
    StepLog step_log;
    CeilingFinder ceiling;
    GrowthLog growth_log;
    AlertPolicy policy;
    ExitFilter exit;
    PeerEvidence peer_evidence;
  };

  Track& track_of(const Series& series);
  Forecast forecast_of(Track& track, const Sample& sample) const;
  void restart(Track& track) const;
  [[nodiscard]] Forecast settled_forecast(const Track& track) const;
  [[nodiscard]] Forecast forecast_of_whole_run(const Track& track, bool has_alert) const;
  [[nodiscard]] bool may_be_heap_warm_up(const Track& track, const Forecast& forecast) const;
  void add_peer_evidence(Track& track) const;
  [[nodiscard]] bool has_left(const Track& part) const;
  [[nodiscard]] std::vector<const Resource*> growing_parts(const SeriesId& whole, Seconds now) const;

  Options options_;
  ProfileMatcher profile_;
  Neighbours neighbours_;
  std::map<SeriesId, Track> tracks_;
  std::deque<SeriesId> ended_;
  std::size_t tracks_seen_ = 0;
  std::optional<Ending> ending_;  ///< Empty while the job runs.
  double heap_warm_up_ = 0;       ///< The share of the allowance for a heap's warm-up that the host gets.

  bool can_be_asked_ = false;
  double surveys_requested_ = 0;

  /// The imported memory and the job's host memory at the last import of a notable size.
  std::pair<Bytes, Bytes> at_last_import_;
  std::size_t most_importers_ = 0;
  int launches_ = 0;  ///< How many of those imports came with more processes than ever before.
};

}  // namespace oomcast::forecast
