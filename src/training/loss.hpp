#pragma once

#include "training/examples.hpp"

namespace oomcast::training {

/// The weight of the error in the median path's second differences, beside the paths' quantile loss.
inline constexpr float usual_curvature_weight = 0.3F;

/// The loss of one example. `slopes` gets its derivative by each output.
double loss_of(const forecast::Output& output, const Target& target, float curvature_weight, forecast::Output& slopes);

}  // namespace oomcast::training
