// Generates healthy traces, and adds limits and leaks to generated or real traces.
#pragma once

#include "training/random.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// Replaces the limit by one above the trace's peak, most often by 10 to 60%.
void set_limit(Trace& trace, Random& random);

/// Adds a leak to a healthy trace that has a limit, and ends the trace where it reaches that limit. The leak is steady,
/// per epoch, in bursts or changing in rate, and takes about `least_time` or more. Empty if the trace is too short.
std::optional<Trace> with_leak(Trace trace, Seconds least_time, Random& random);

/// A healthy job with a limit, from half an hour to a day long, sampled every 1 to 120 s.
Trace healthy_trace(Random& random);

/// A job like `healthy_trace`, with a leak that takes about `least_time` or more.
Trace leaking_trace(Seconds least_time, Random& random);

}  // namespace oomcast::training
