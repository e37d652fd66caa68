#pragma once

#include "training/random.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// A made-up healthy job with a limit, from half an hour to a day long, sampled every 1 to 120 s.
Trace healthy_trace(Random& random);

/// Such a job with a leak that takes about `least_time` or more.
Trace leaking_trace(Seconds least_time, Random& random);

}  // namespace oomcast::training
