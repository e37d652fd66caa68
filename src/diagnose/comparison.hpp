#pragma once

#include "data/comparison.hpp"

namespace oomcast::diagnose {

/// Compares two runs of a job, to tell whether a leak is fixed. Both reports need their `run` and their curves.
Comparison compare(Report before, Report after);

}  // namespace oomcast::diagnose
