#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "collect/gpu/framework_series.hpp"
#include "collect/proc/procfs.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// Finds GPU memory that serves no purpose: a context on a card that its process does not use, and workers that hold
/// memory after their parent has gone. It does no I/O.
class WastedGpuMemory {
 public:
  /// Call this after each poll of the driver.
  void observe(const FrameworkSeries& series, const HookStates& states, const std::vector<Process>& processes,
               int main_pid, Tick& tick);

  /// The events for the `survivors` of a job that has ended.
  static std::vector<Event> left_at_exit(Seconds now, const std::vector<GpuCard>& cards,
                                         const std::vector<Process>& survivors);

 private:
  using Occurrence = std::tuple<EventKind, GpuId, int>;

  std::map<Occurrence, int> polls_seen_;
  std::set<std::pair<EventKind, GpuId>> reported_;
};

}  // namespace oomcast::collect
