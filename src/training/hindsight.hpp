#pragma once

#include <optional>

#include "training/trace.hpp"

namespace oomcast::training {

/// A shorter series teaches nothing about the next hour.
inline constexpr Seconds shortest_trace = 20min;

/// Labels a whole series by how it ended. Growth that went on to the end is a leak, whether the job died of it or was
/// stopped first: the limit is then put where it got to. Growth that stopped was healthy. Empty if the ending does not
/// say: the series is too short, or its job `ran_out` of memory with no growth before.
std::optional<Trace> with_hindsight(Kind kind, std::vector<Sample> samples, bool ran_out);

}  // namespace oomcast::training
