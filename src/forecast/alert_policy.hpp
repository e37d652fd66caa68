// Decides when a forecast becomes an alert, and recognises the fall in usage with which a job exits.
#pragma once

#include <optional>

#include "data/forecast.hpp"

namespace oomcast::forecast {

/// Turns the forecasts of one series into a few alerts. An alert is raised at once, repeated only when the forecast has
/// changed a lot, and lowered or withdrawn after a timeout.
class AlertPolicy {
 public:
  /// `job_end` is when a scheduler will end the job, on the samples' clock. Growth gets no `info` before `info_age`.
  explicit AlertPolicy(std::optional<Seconds> job_end = std::nullopt, Seconds info_age = {})
      : job_end_(job_end), info_age_(info_age) {}

  void expect_end(Seconds job_end) { job_end_ = job_end; }

  std::optional<Alert> decide(const Sample& sample, const Forecast& forecast, Reason reason = Reason::growth);

  /// Whether this forecast of the neighbours' memory raises a warning, or keeps the one about them. They get no `info`.
  [[nodiscard]] bool warns_of_neighbours(const Sample& sample, const Forecast& forecast) const {
    return (forecast.convincing || current_.warns_of_neighbours()) && level_for(sample, forecast) >= Level::warning;
  }

  /// The `info` for a leak that has had no alert by the end of the job.
  [[nodiscard]] Alert closing_alert(const Sample& sample, const Forecast& forecast) const;

  /// Continues from an alert that an earlier process raised.
  void resume(const Alert& alert);

 private:
  [[nodiscard]] Level level_for(const Sample& sample, const Forecast& forecast) const;
  [[nodiscard]] bool job_ends_first(const Sample& sample, const Forecast& forecast) const;
  [[nodiscard]] bool is_outdated(Seconds now, const Forecast& forecast) const;

  std::optional<Seconds> job_end_;
  Seconds info_age_;
  Alert current_{.level = Level::resolved};
  Seconds supported_at_{};  ///< When a forecast last justified the current level.
  Seconds supported_age_{};
  Seconds withdrawn_age_{};  ///< The age of the oldest growth whose alert was withdrawn.
  int unsupported_samples_ = 0;
};

/// A job frees its memory as it exits, which would turn every leak into "stable" in its last seconds. Nothing announces
/// an exit, so each fall counts as one until usage has recovered or the fall has lasted too long.
class ExitFilter {
 public:
  struct State {
    Sample sample;
    Forecast forecast;
  };

  void observe(const Sample& sample, const Forecast& forecast);

  /// The last state before the job began to exit, assuming that it ends now.
  [[nodiscard]] const State& settled() const { return exiting_ || has_ended_ ? before_fall_ : latest_; }

  /// Whether the latest samples may be the job exiting.
  [[nodiscard]] bool exiting() const { return exiting_; }

 private:
  std::optional<Seconds> start_;
  State latest_;
  State before_fall_;
  int samples_since_fall_ = 0;
  bool exiting_ = false;
  bool has_ended_ = false;
};

}  // namespace oomcast::forecast
