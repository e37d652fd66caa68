#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "analyzer/decisions.hpp"
#include "analyzer/diagnosis.hpp"
#include "analyzer/incident.hpp"
#include "analyzer/report_builder.hpp"
#include "data/tick.hpp"
#include "diagnose/gpu/gpu_oom_judge.hpp"
#include "forecast/tracker.hpp"

namespace oomcast::analyzer {

/// Makes every decision about one job, for `run`, `watch`, `agent` and `analyze`. It reads no clock, file or socket, so
/// the same options and ticks always give the same decisions.
class JobAnalyzer {
 public:
  explicit JobAnalyzer(const forecast::Options& options);

  /// If the result `needs_answer`, its alerts are held back until the next tick, so that they can name their cause.
  Decisions step(const Tick& tick);

  /// Whether a report gives the last usage before the job began to exit, or the usage in the very last sample.
  enum class Usage : std::uint8_t { before_exit, latest };

  /// Everything that has been concluded so far. The analyzer fills in how the run has ended.
  [[nodiscard]] Report report(std::optional<Run> run = std::nullopt, Usage usage = Usage::before_exit) const;

  /// Reports share their curves with the analyzer, so `mask_report` cannot reach them. This changes no decision.
  void mask_curves(const Masker& secrets) { builder_.mask_curves(secrets); }

  [[nodiscard]] std::vector<Resource> resources() const { return tracker_.resources(); }

  /// The alerts that have not been withdrawn, with the latest figures.
  [[nodiscard]] std::vector<RaisedAlert> active_alerts() const;

  [[nodiscard]] bool is_in_incident() const { return incident_.is_open(); }

  /// Whether the job's loop should save a checkpoint now.
  [[nodiscard]] bool should_save() const { return incident_.should_save(); }

  /// The pids that should record where they allocate GPU memory.
  [[nodiscard]] std::set<int> traced_pids() const { return diagnosis_ ? diagnosis_->traced_pids() : std::set<int>(); }

  /// What this run adds to its job's profile. Empty unless the run has shown that it does not leak.
  [[nodiscard]] std::optional<RunPattern> pattern() const { return tracker_.pattern(); }

  /// For an agent that restarts. `restore` must come before the first tick.
  [[nodiscard]] std::vector<SavedSeries> save() const { return tracker_.save(); }
  void restore(const std::vector<SavedSeries>& saved) { tracker_.restore(saved); }

 private:
  /// A candidate model sees everything that the active one sees, and its alerts go only into the report.
  struct ShadowTracker {
    forecast::Tracker tracker;
    Shadow alerts;
  };

  void judge_hooks(const Tick& tick, const HookInput& hooks, Decisions& decisions);
  void update_series(const Tick& tick, Decisions& decisions);
  void forecast_all(const Tick& tick, Decisions& decisions);
  void forecast(const Series& series, const Sample& measured, Decisions& decisions);
  void raise(const Series& series, const Alert& alert, Decisions& decisions);
  void review_incident(const Tick& tick, Decisions& decisions);
  void add_event(const Event& event, Decisions& decisions);
  void conclude(const JobEnd& end, const std::optional<Explanation>& explanation, Decisions& decisions);
  void release_alerts(Decisions& decisions);
  [[nodiscard]] std::vector<Finding> findings_about(const Series& series) const;

  bool is_for_agent_;
  Seconds now_{};
  forecast::Tracker tracker_;
  std::unique_ptr<ShadowTracker> shadow_;
  ReportBuilder builder_;
  Incident incident_;
  diagnose::GpuOomJudge gpu_ooms_;

  std::unique_ptr<Diagnosis> diagnosis_;  ///< Only while ticks bring evidence, to save memory.
  std::map<SeriesId, CausePolicy> cause_policies_;
  std::vector<RaisedAlert> held_alerts_;
  bool awaits_answer_ = false;
  bool is_cause_review_due_ = false;

  std::optional<RunState> end_state_;
  JobExit exit_;
  Explanation explanation_;
};

}  // namespace oomcast::analyzer
