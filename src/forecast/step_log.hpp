#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/forecast.hpp"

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

}  // namespace oomcast::forecast
