#include "forecast/circuit_breaker.hpp"

#include <algorithm>
#include <cmath>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

void CircuitBreaker::observe(Seconds now, const Yardstick& present, const Output& output) {
  if (now < due_) return;
  // After a gap in the samples, the forecast is not for now.
  if (due_ >= 0s && now <= due_ + threshold::check_distance) {
    const bool missed = present.level < lowest_ || present.level > highest_;
    miss_rate_ += threshold::check_weight * ((missed ? 1 : 0) - miss_rate_);
  }
  constexpr std::size_t band = head::path(0, static_cast<std::size_t>(threshold::check_distance / cell_time) - 1);
  const Bytes tolerance = threshold::check_tolerance * present.headroom;
  due_ = now + threshold::check_distance;
  lowest_ = present.decode(output[band]) - tolerance;
  highest_ = present.decode(output[band + quantiles.size() - 1]) + tolerance;
}

double CircuitBreaker::trust(const Input& input, const Calibration& calibration) const {
  const Summary summary = summary_of(input);
  double outside = 0;
  for (std::size_t i = 0; i < summary.size(); ++i)
    outside += std::max({0.0F, summary.at(i) - calibration.highest.at(i), calibration.lowest.at(i) - summary.at(i)});
  return (1 - std::max(0.0, miss_rate_ - threshold::allowed_miss_rate)) * std::exp(-outside / threshold::strangeness);
}

void CircuitBreaker::restore(std::span<const double> state) {
  miss_rate_ = std::clamp(state[0], 0.0, 1.0);
  due_ = Seconds(state[1]);
  lowest_ = Bytes(state[2]);
  highest_ = Bytes(state[3]);
}

}  // namespace oomcast::forecast
