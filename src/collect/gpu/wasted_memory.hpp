#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "collect/gpu/framework_series.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Finds GPU memory that serves no purpose: a context on a card that its process does not use, and workers that hold
/// memory after their parent has gone. It does no I/O.
class WastedGpuMemory {
 public:
  /// After each round of the driver.
  void observe(const FrameworkSeries& series, const HookStates& states, const std::vector<Process>& processes,
               int main_pid, Observation& observation);

  /// For the `survivors` of a job that has ended.
  static std::vector<Event> left_at_exit(Seconds now, const std::vector<GpuCard>& cards,
                                         const std::vector<Process>& survivors);

 private:
  using Key = std::tuple<EventKind, GpuId, int>;

  std::map<Key, int> rounds_;
  std::set<std::pair<EventKind, GpuId>> told_;
};

}  // namespace oomcast::collect
