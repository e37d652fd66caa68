#pragma once

#include "data/comparison.hpp"

namespace oomcast::diagnose {

/// Both reports need their runs and their chronicles.
Comparison compare(Report before, Report after);

}  // namespace oomcast::diagnose
