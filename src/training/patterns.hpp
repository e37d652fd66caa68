// What healthy jobs do with their memory.
#pragma once

#include <span>
#include <vector>

#include "data/series.hpp"
#include "training/random.hpp"

namespace oomcast::training {

/// The usage of a healthy job at `times`, as a multiple of its usual size.
std::vector<double> healthy_usage(std::span<const Seconds> times, Kind kind, Random& random);

/// What the job's neighbours take at `times`, from 0 to 1.
std::vector<double> neighbours_usage(std::span<const Seconds> times, Random& random);

}  // namespace oomcast::training
