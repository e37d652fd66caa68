#pragma once

#include <span>
#include <vector>

#include "data/model_scores.hpp"
#include "forecast/model/model.hpp"
#include "training/cases.hpp"
#include "training/parallel.hpp"

namespace oomcast::training {

/// Scores the three engines, a 90% threshold, and the best of nine settings of `predict_linear`.
Evaluation evaluate(const forecast::SharedModel& model, const Cases& cases, const Effort& effort);

/// Holds a candidate against the active model: on a fixed set of generated traces, and on `held_back` if any of them
/// is long enough. Both run behind the circuit breaker, as they would in use.
std::vector<ModelComparison> compare_models(const forecast::SharedModel& active, const forecast::SharedModel& candidate,
                                            std::span<const Trace> held_back, const Effort& effort);

}  // namespace oomcast::training
