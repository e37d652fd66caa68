#pragma once

#include "learn/random.hpp"
#include "learn/trace.hpp"

namespace oomcast::learn {

/// A made-up healthy job with a limit, from half an hour to a day long, sampled every 1 to 120 s.
Trace healthy_trace(Random& random);

/// Such a job with a leak that takes about `least_time` or more.
Trace leaking_trace(Seconds least_time, Random& random);

}  // namespace oomcast::learn
