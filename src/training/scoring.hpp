#pragma once

#include <span>
#include <vector>

#include "data/model_scores.hpp"
#include "training/cases.hpp"
#include "training/detectors.hpp"
#include "training/parallel.hpp"

namespace oomcast::training {

/// What one detector made of one case.
struct Outcome {
  bool leaks = false;
  bool is_right = false;  ///< It caught the leak, or left the healthy trace alone.
  Seconds lead{};         ///< These two are of the warning that caught the leak.
  std::optional<TimeLeft> said;
};

Outcome outcome_of(const Trace& trace, std::span<const Warning> warnings);

/// For each detector, its outcomes in the same order.
std::vector<std::vector<Outcome>> try_detectors(std::span<const Detector> detectors, const Cases& cases,
                                                const Effort& effort);

Score score_of(const std::string& name, std::span<const Outcome> outcomes);

}  // namespace oomcast::training
