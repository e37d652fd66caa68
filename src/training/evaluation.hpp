// Scores models, the rules and simple alert rules on labelled traces.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "data/model_scores.hpp"
#include "forecast/model/model.hpp"
#include "forecast/options.hpp"
#include "training/generator.hpp"
#include "training/parallel.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// The traces to score on. Each is made on demand, the same every time, so any number of them fits in memory.
struct Cases {
  std::size_t count = 0;
  std::function<std::optional<Trace>(std::size_t)> make;  ///< Empty where a trace is too short for that case.
};

/// Every second trace leaks.
Cases generated_cases(std::size_t count, std::uint64_t seed);

/// A leaking trace is one case. A healthy trace gets a tight limit, and gives three cases: one without a leak and two
/// with different leaks. `traces` must outlive the result.
Cases cases_from(std::span<const Trace> traces, std::uint64_t seed);

/// An alert that is meant to interrupt someone.
struct Warning {
  Seconds time{};
  std::optional<TimeLeft> time_left;  ///< `low` and `high` are equal if there is no interval.
};

/// One of oomcast's engines, or an alert rule that people use without oomcast.
struct Detector {
  std::string name;
  std::function<std::vector<Warning>(const Trace&)> warnings;
};

/// Warns each time that usage passes 90% of the limit.
Detector threshold_detector();

/// Prometheus's `predict_linear(used[window], 3600) > limit` with `for: hold`, sent again every 10 minutes.
Detector linear_detector(Seconds window, Seconds hold);

/// The result of one detector on one case.
struct CaseResult {
  bool leaks = false;
  bool is_correct = false;            ///< The detector caught the leak, or raised no false warning.
  Seconds lead{};                     ///< How early the warning came that caught the leak.
  std::optional<TimeLeft> predicted;  ///< The time left in that warning.
};

CaseResult result_of(const Trace& trace, std::span<const Warning> warnings);

Score score_of(const std::string& name, std::span<const CaseResult> results);

/// Scores the three engines, a 90% threshold, and the best of nine settings of `predict_linear`.
Evaluation evaluate(const forecast::SharedModel& model, const Cases& cases, const Execution& execution);

/// Compares a candidate with the active model on a fixed set of generated traces, and on `held_back` if any of those
/// traces is long enough. Both models run with the circuit breaker, as they do in use.
std::vector<ModelComparison> compare_models(const forecast::SharedModel& active, const forecast::SharedModel& candidate,
                                            std::span<const Trace> held_back, const Execution& execution);

}  // namespace oomcast::training
