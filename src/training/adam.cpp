#include <algorithm>
#include <cmath>

#include "training/backward.hpp"

namespace oomcast::training {
namespace {

constexpr float mean_decay = 0.9F;
constexpr float square_decay = 0.99F;
constexpr float weight_decay = 0.02F;
constexpr double largest_norm = 2;
/// Added to every gradient, so that the averages of an unused weight never become subnormal numbers, which are slow.
constexpr float least_gradient = 1e-15F;
constexpr float epsilon = 1e-8F;

}  // namespace

void Adam::step(std::span<float> weights, std::span<const float> gradient, double rate) {
  ++steps_;
  double squares = 0;
  for (const float slope : gradient) squares += slope * slope;
  const auto clipping = static_cast<float>(largest_norm / std::max(largest_norm, std::sqrt(squares)));
  // Bias correction, since both averages start at zero.
  const auto step_size =
      static_cast<float>(rate * std::sqrt(1 - std::pow(square_decay, steps_)) / (1 - std::pow(mean_decay, steps_)));
  const auto kept = static_cast<float>(1 - rate * weight_decay);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const float slope = clipping * gradient[i] + least_gradient;
    mean_[i] = mean_decay * mean_[i] + (1 - mean_decay) * slope;
    square_[i] = square_decay * square_[i] + (1 - square_decay) * slope * slope;
    weights[i] = kept * weights[i] - step_size * mean_[i] / (std::sqrt(square_[i]) + epsilon);
  }
}

}  // namespace oomcast::training
