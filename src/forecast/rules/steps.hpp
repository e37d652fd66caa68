// Growth that is counted in training steps.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/forecast.hpp"

namespace oomcast::forecast {

/// One training step of a series.
struct StepPoint {
  std::int64_t step = 0;
  Seconds time{};  ///< The time of its first sample.
  Bytes low;
  Bytes high;
};

/// A series by training step, in bounded memory: older steps are kept more sparsely.
class StepLog {
 public:
  void add(const Sample& sample);

  /// Expresses a leak in steps. Empty if too few steps were taken during the growth. If the forecast already counts in
  /// steps, only the step at which the growth began is computed.
  [[nodiscard]] std::optional<StepForecast> in_steps(const Forecast& forecast, Seconds now) const;

 private:
  std::vector<StepPoint> points_;
};

/// Finds a large gain that repeats with every training step. Loading a model takes no steps, so such growth gets a
/// warning at any age, even in a job that would die in its first minute.
class StepRule {
 public:
  /// Returns a convincing leak, or nothing.
  std::optional<Forecast> observe(const Sample& sample);

 private:
  /// An unbroken run of gains.
  struct RisingRun {
    Seconds start{};
    Bytes bottom;
    Bytes top;
    std::size_t steps_without = 0;
  };

  std::optional<Forecast> forecast_by_steps(const Sample& sample);
  [[nodiscard]] std::span<const StepPoint> rising_steps() const;
  void end_run_if_over(bool is_new_step);

  std::vector<StepPoint> points_;
  std::optional<RisingRun> run_;
  std::optional<Forecast> found_;  ///< The forecast for the present step.
  Bytes freed_;  ///< The largest rise that was freed again, as by the garbage collector. The next must exceed it.
};

}  // namespace oomcast::forecast
