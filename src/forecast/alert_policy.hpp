#pragma once

#include <optional>

#include "data/forecast.hpp"

namespace oomcast::forecast {

/// Turns one series' stream of forecasts into few alerts: raised at once, repeated only when the forecast has
/// changed materially, lowered and withdrawn with patience.
class AlertPolicy {
 public:
  /// `job_end` is when a scheduler will end the job, on the samples' clock.
  explicit AlertPolicy(std::optional<Seconds> job_end = std::nullopt) : job_end_(job_end) {}

  void expect_end(Seconds job_end) { job_end_ = job_end; }

  std::optional<Alert> decide(const Sample& sample, const Forecast& forecast);

  /// Goes on from an alert that an earlier process raised.
  void resume(const Alert& standing);

 private:
  [[nodiscard]] Level level_for(const Sample& sample, const Forecast& forecast) const;
  [[nodiscard]] bool job_ends_first(const Sample& sample, const Forecast& forecast) const;
  [[nodiscard]] bool outdates_standing(Seconds now, const Forecast& forecast) const;

  std::optional<Seconds> job_end_;
  Alert standing_{.level = Level::resolved};
  Seconds supported_at_{};  ///< When a forecast last justified the standing level.
  Seconds supported_age_{};
  Seconds withdrawn_age_{};  ///< The longest growth that came to nothing.
  int unsupported_samples_ = 0;
};

}  // namespace oomcast::forecast
