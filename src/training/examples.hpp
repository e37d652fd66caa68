#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "forecast/model/model.hpp"
#include "training/generator.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// What really happened after an input, in the units of the network's heads.
struct Target {
  bool runs_out = false;
  float time_left = 0;  ///< Used only if `runs_out`.
  float age = 0;        ///< Used only if `runs_out`.
  std::array<std::array<float, forecast::path_points>, forecast::scale_count> paths{};
  std::array<std::size_t, forecast::scale_count> known_points{};  ///< A path ends with its trace.
};

struct Example {
  forecast::Input input;
  Target target;
};

/// Adds examples from random moments of a trace, more of them where usage has been rising.
void add_examples(const Trace& trace, Random& random, std::vector<Example>& examples);

/// Makes `count` examples from generated traces and from variations of the user's `own`. Healthy and leaking traces are
/// equally likely.
std::vector<Example> make_examples(std::size_t count, std::span<const Trace> own, Random random);

}  // namespace oomcast::training
