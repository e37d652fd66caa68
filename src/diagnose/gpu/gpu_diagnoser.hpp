#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/forecast.hpp"
#include "data/tick.hpp"
#include "diagnose/burst_clock.hpp"

namespace oomcast::diagnose {

/// Explains GPU leaks, from which series grow and from PyTorch's snapshots of its live blocks. It does no I/O.
class GpuDiagnoser {
 public:
  /// Must get the readings and the processes of every sample.
  void observe(const Tick& tick);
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

  /// What the snapshots of one burst show.
  struct StackRates {
    std::vector<StackGrowth> stacks;
    std::optional<Seconds> step_time;  ///< The time per step, pauses included. Empty if no step was taken.
  };

  /// A process that is on a GPU, or recently was.
  struct TrackedProcess {
    std::string name;
    std::optional<Source> framework;
    std::map<GpuId, Seconds> last_seen;  ///< On each GPU.
    Bytes split;
    std::string memory_summary;
    BurstClock clock;
    std::vector<Snapshot> snapshots;
    StackRates growing;  ///< From the latest burst that had enough snapshots.
  };

  /// The processes that cause a GPU's growth, each with its own growth.
  [[nodiscard]] std::map<int, Growth> growing_processes(const Leak& whole, std::span<const Leak> leaks) const;
  [[nodiscard]] std::vector<int> pids_on(GpuId gpu, const Growth& growth) const;
  [[nodiscard]] Finding finding_in(int pid, Cause cause, BytesPerSecond rate) const;
  [[nodiscard]] std::vector<Finding> explain_gpu(const Leak& whole, std::span<const Leak> leaks) const;
  [[nodiscard]] Finding explain_split(const Leak& leak) const;
  void add_lines(int pid, const Growth& leak, std::vector<Finding>& findings) const;
  static StackRates compare(const std::vector<Snapshot>& snapshots);

  std::map<int, TrackedProcess> processes_;
};

}  // namespace oomcast::diagnose
