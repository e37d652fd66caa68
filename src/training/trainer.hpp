#pragma once

#include <cstdint>
#include <span>

#include "forecast/model/model.hpp"
#include "training/backward.hpp"
#include "training/parallel.hpp"

namespace oomcast::training {

/// The defaults make the built-in model.
struct Training {
  std::uint64_t seed = 1;
  std::size_t steps = 60'000;
  double rate = 3e-3;  ///< The learning rate at its highest.
  float curvature_weight = usual_curvature_weight;
  std::span<const Trace> own_traces;
  bool calibrates_fully = false;  ///< If false, calibration uses no more examples than training did.
};

struct Trained {
  forecast::Model model;
  double loss = 0;  ///< The mean over the last steps.
};

forecast::Weights random_weights(forecast::Widths widths, std::uint64_t seed);

/// Trains from `weights` and calibrates the result. The model is the same for any number of threads.
Trained train(forecast::Weights weights, const Training& training, const Execution& execution);

}  // namespace oomcast::training
