#include "training/adam.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::training {
namespace {

constexpr float mean_decay = 0.9F;
constexpr float square_decay = 0.99F;
constexpr float weight_decay = 0.02F;
constexpr double longest_gradient = 2;
/// Added to every gradient, so that the averages of an unused weight never become subnormal numbers, which are slow.
constexpr float least_slope = 1e-15F;
constexpr float epsilon = 1e-8F;

}  // namespace

void Adam::step(std::span<float> weights, std::span<const float> gradient, double rate) {
  ++steps_;
  double length = 0;
  for (const float slope : gradient) length += slope * slope;
  const auto shortening = static_cast<float>(longest_gradient / std::max(longest_gradient, std::sqrt(length)));
  // Both averages start at zero, and this makes up for it.
  const auto stride =
      static_cast<float>(rate * std::sqrt(1 - std::pow(square_decay, steps_)) / (1 - std::pow(mean_decay, steps_)));
  const auto kept = static_cast<float>(1 - rate * weight_decay);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float slope = shortening * gradient[i] + least_slope;
    mean_[i] = mean_decay * mean_[i] + (1 - mean_decay) * slope;
    square_[i] = square_decay * square_[i] + (1 - square_decay) * slope * slope;
    weights[i] = kept * weights[i] - stride * mean_[i] / (std::sqrt(square_[i]) + epsilon);
  }
}

}  // namespace oomcast::training
