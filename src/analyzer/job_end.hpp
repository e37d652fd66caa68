// What the events and the forecasts say about how a job ended.
#pragma once

#include <optional>
#include <span>

#include "data/tick.hpp"

namespace oomcast::analyzer {

/// Whether the kernel's OOM killer is what ended the job, which ended at `now`.
bool was_oom_killed(const JobEnd& end, Seconds now, std::span<const Event> events);

bool has_gpu_oom(const Explanation& explanation);

/// What is known about the failed GPU allocation that the job's last output speaks of.
std::optional<GpuOom> last_gpu_oom(std::span<const Event> events, std::span<const Leak> leaks);

/// If `problem` is a lack of memory, adds whether that memory had been leaking, and changes the advice to suit.
void add_history(Problem& problem, const Report& report, Seconds duration);

}  // namespace oomcast::analyzer
