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
  Seconds time{};  ///< Of its first sample.
  Bytes low;
  Bytes high;
};

/// Adds a sample that has a step to `points`, and returns whether it began a new one. A count that has gone back
/// belongs to another run, so the earlier points go.
bool add_step(std::vector<StepPoint>& points, std::int64_t step, const Sample& sample);

/// A series by training step, in bounded memory: the older a stretch is, the fewer points it has.
class StepLog {
 public:
  void add(const Sample& sample);

  /// A leak in terms of steps. Empty if too few were taken while it grew. If the forecast counts in steps already,
  /// only its beginning is worked out.
  [[nodiscard]] std::optional<StepForecast> in_steps(const Forecast& forecast, Seconds now) const;

 private:
  std::vector<StepPoint> points_;
};

/// Finds a large gain that repeats with every training step. Loading a model takes no steps, so such growth need not
/// prove itself by age, and a job that would die in its first minute is warned in time.
class StepRule {
 public:
  /// A convincing leak, or nothing.
  std::optional<Forecast> observe(const Sample& sample);

 private:
  /// An unbroken run of gains.
  struct Climb {
    Seconds start{};
    Bytes foot;
    Bytes top;
    std::size_t steps_without = 0;
  };

  std::optional<Forecast> judge(const Sample& sample);
  [[nodiscard]] std::span<const StepPoint> rising_steps() const;
  void end_climb_if_over(bool is_new_step);

  std::vector<StepPoint> points_;
  std::optional<Climb> climb_;
  std::optional<Forecast> found_;  ///< At the present step.
  Bytes given_back_;               ///< The tallest climb that was undone, as by the garbage collector.
};

}  // namespace oomcast::forecast
