#pragma once

#include <span>

#include "forecast/model/model.hpp"
#include "training/random.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// Fits a model's probabilities and intervals to `count` new examples, and notes the range of their inputs.
forecast::Calibration calibrate(const forecast::Weights& weights, std::size_t count, std::span<const Trace> own,
                                const Random& random, std::size_t threads);

}  // namespace oomcast::training
