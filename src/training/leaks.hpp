// Makes test cases of healthy traces, generated or real: a limit that matters, and leaks that meet it.
#pragma once

#include "training/random.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// Replaces the limit by one above the trace's peak, most often by 10 to 60%.
void set_limit(Trace& trace, Random& random);

/// Adds a leak to a healthy trace that has a limit, and cuts the trace where it meets that limit. The leak is steady,
/// per epoch, in bursts, or changes its pace, and takes about `least_time` or more. Empty if the trace is too short.
std::optional<Trace> with_leak(Trace trace, Seconds least_time, Random& random);

}  // namespace oomcast::training
