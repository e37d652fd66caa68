#include "forecast/model/model.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::forecast {
namespace {

/// Times stay between a second and a fortnight, whatever the weights are.
Seconds time_of(double logarithm) { return time_unit * std::exp(std::clamp(logarithm, -7.5, 6.5)); }

}  // namespace

Summary summary_of(const Input& input) {
  Summary summary{};
  const float* value = input.windows.data();
  for (std::size_t scale = 0; scale < scale_count; ++scale) {
    std::array<float, channel_count> sums{};
    for (std::size_t point = 0; point < window_points; ++point) {
      for (float& sum : sums) sum += std::abs(*value++);
    }
    for (std::size_t i = 0; i < channel_count; ++i) summary.at(scale * channel_count + i) = sums.at(i) / window_points;
  }
  std::ranges::copy(input.context, summary.end() - context_count);
  return summary;
}

Outlook outlook_of(const Output& output, const Calibration& calibration) {
  // Nothing in training forbids quantiles to cross.
  std::array<double, 3> times{output[head::time_left], output[head::time_left + 1], output[head::time_left + 2]};
  std::ranges::sort(times);
  const auto stretched = [&](double end) {
    return time_of(times[1] + calibration.interval_stretch * (end - times[1]));
  };
  const double odds = calibration.odds_scale * output[head::exhaustion] + calibration.odds_shift;
  return {.probability = 1 / (1 + std::exp(-odds)),
          .time_left = {.expected = time_of(times[1]), .low = stretched(times[0]), .high = stretched(times[2])},
          .age = time_of(output[head::age])};
}

}  // namespace oomcast::forecast
