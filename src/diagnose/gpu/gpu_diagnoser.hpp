#pragma once

#include <deque>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/hook_report.hpp"
#include "diagnose/burst_clock.hpp"

namespace oomcast::diagnose {

/// Explains GPU leaks, from which series grow and from PyTorch's snapshots of its live blocks. It does no I/O.
class GpuDiagnoser {
 public:
  /// Must see the readings and the processes of every sample.
  void observe(const Observation& observation);
  void observe(const HookReport& report);

  /// Decides which processes should record where they allocate, and returns their pids.
  std::set<int> review(Seconds now, std::span<const Leak> leaks);

  /// Findings for the GPUs among `leaks`, without advice.
  [[nodiscard]] std::vector<Finding> explain(std::span<const Leak> leaks) const;

 private:
  struct Snapshot {
    Seconds time{};
    std::optional<std::int64_t> step;
    GpuSnapshot live;
  };

  /// What a spell's snapshots show.
  struct Rises {
    std::vector<StackGrowth> stacks;
    std::optional<Seconds> step_time;  ///< Between those snapshots, pauses included. Empty if no step was taken.
  };

  /// A process that is on a GPU, or lately was.
  struct Tenant {
    std::string name;
    std::optional<Source> framework;
    std::map<GpuId, Seconds> last_seen;  ///< On each GPU.
    Bytes split;
    std::string memory_summary;
    BurstClock clock;
    std::deque<Snapshot> snapshots;
    Rises growing;  ///< Of the latest spell with enough snapshots.
  };

  /// The processes that a GPU's growth is due to, with that of each.
  [[nodiscard]] std::map<int, Growth> culprits(const Leak& whole, std::span<const Leak> leaks) const;
  [[nodiscard]] std::vector<int> tenants_of(GpuId gpu, const Growth& growth) const;
  [[nodiscard]] Finding finding_in(int pid, Cause cause, BytesPerSecond rate) const;
  [[nodiscard]] std::vector<Finding> explain_gpu(const Leak& whole, std::span<const Leak> leaks) const;
  [[nodiscard]] Finding explain_split(const Leak& leak) const;
  void add_lines(int pid, const Growth& leak, std::vector<Finding>& findings) const;
  static Rises compare(const std::deque<Snapshot>& snapshots);

  std::map<int, Tenant> tenants_;
};

}  // namespace oomcast::diagnose
