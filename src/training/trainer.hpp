#pragma once

#include <cstdint>
#include <span>

#include "forecast/model/model.hpp"
#include "training/loss.hpp"
#include "training/parallel.hpp"

namespace oomcast::training {

/// The defaults make the built-in model.
struct Training {
  std::uint64_t seed = 1;
  std::size_t steps = 60'000;
  double rate = 3e-3;  ///< At its highest.
  float curvature_weight = usual_curvature_weight;
  std::span<const Trace> own_traces;
  bool calibrates_fully = false;  ///< Otherwise, after few steps, on no more examples than were learned from.
};

inline constexpr std::size_t batch_size = 192;

struct Trained {
  forecast::Model model;
  double loss = 0;  ///< The mean of the last steps.
};

forecast::Weights random_weights(forecast::Widths widths, std::uint64_t seed);

/// Trains on from `weights`, and calibrates the result, which is the same for any number of threads.
Trained train(forecast::Weights weights, const Training& training, const Effort& effort);

}  // namespace oomcast::training
