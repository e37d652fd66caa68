#include "collect/proc/oom_detector.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/units.hpp"

namespace oomcast::collect {
namespace {

/// The count goes up when the victim is chosen. A victim with hundreds of GiB needs many seconds to free them and exit.
constexpr Seconds longest_death_after_kill = 15s;

/// The OOM killer picks large processes. If a smaller one ends at the same moment, that is a coincidence.
constexpr double least_share_of_job = 0.02;

}  // namespace

std::optional<Event> OomDetector::observe(Seconds now, std::optional<double> kills,
                                          const std::vector<ProcessUsage>& processes) {
  if (kills && kills_ && *kills > *kills_) {
    counted_at_ = now;
    Bytes total;
    for (const ProcessUsage& process : previous_) total += process.used;
    candidates_ = previous_;
    std::erase_if(candidates_, [&](const ProcessUsage& process) { return process.used < least_share_of_job * total; });
    std::ranges::sort(candidates_, std::greater(), &ProcessUsage::used);
  }
  if (kills) kills_ = kills;
  previous_ = processes;
  if (!killed_recently(now)) return std::nullopt;

  for (const ProcessUsage& candidate : candidates_) {
    // When a whole group is killed, the small processes are gone while the largest is still freeing its memory.
    const auto process = std::ranges::find(processes, candidate.pid, &ProcessUsage::pid);
    if (process != processes.end() && process->used > Bytes()) continue;
    Event event{now, EventKind::oom_kill,
                fmt::format("the kernel killed {} (pid {}) for lack of memory; it last held {}", candidate.name,
                            candidate.pid, format_size(candidate.used))};
    candidates_.clear();
    return event;
  }
  return std::nullopt;
}

bool OomDetector::killed_recently(Seconds now) const {
  return counted_at_ && now - *counted_at_ <= longest_death_after_kill;
}

}  // namespace oomcast::collect
