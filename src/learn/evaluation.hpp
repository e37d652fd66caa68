#pragma once

#include <span>
#include <vector>

#include "core/scores.hpp"
#include "forecast/model/model.hpp"
#include "learn/cases.hpp"
#include "learn/parallel.hpp"

namespace oomcast::learn {

/// Scores the three engines, a 90% threshold, and the best of nine settings of `predict_linear`.
Evaluation evaluate(const forecast::SharedModel& model, const Cases& cases, const Effort& effort);

/// Holds a candidate against the active model: on a fixed set of generated traces, and on `held_back` if any of them
/// is long enough. Both run behind the circuit breaker, as they would in use.
std::vector<Contest> hold_contests(const forecast::SharedModel& active, const forecast::SharedModel& candidate,
                                   std::span<const Trace> held_back, const Effort& effort);

}  // namespace oomcast::learn
