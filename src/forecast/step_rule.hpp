#pragma once

#include <optional>
#include <span>
#include <vector>

#include "forecast/step_log.hpp"

namespace oomcast::forecast {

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
