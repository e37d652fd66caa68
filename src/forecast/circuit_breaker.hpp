#pragma once

#include <array>
#include <span>

#include "forecast/model/features.hpp"
#include "forecast/model/model.hpp"

namespace oomcast::forecast {

/// Says how far the model can be trusted on one series: less when its forecasts have missed, and less when its input is
/// unlike all that it was trained on.
class CircuitBreaker {
 public:
  /// Checks an earlier forecast that has come due, and takes on the present one if none is waiting.
  void observe(Seconds now, const Yardstick& present, const Output& output);

  /// From 0 to 1.
  [[nodiscard]] double trust(const Input& input, const Calibration& calibration) const;

  using State = std::array<double, 4>;
  [[nodiscard]] State save() const { return {miss_rate_, due_.count(), lowest_.count(), highest_.count()}; }
  void restore(std::span<const double> state);

 private:
  double miss_rate_ = 0;
  Seconds due_ = -1s;  ///< Negative before the first forecast.
  Bytes lowest_;
  Bytes highest_;
};

}  // namespace oomcast::forecast
