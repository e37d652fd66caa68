#pragma once

#include <map>
#include <optional>

#include "collect/cgroup/cgroup.hpp"
#include "collect/proc/memory_shares.hpp"
#include "collect/proc/oom_detector.hpp"
#include "collect/proc/process_tree.hpp"
#include "collect/shm/shared_memory.hpp"
#include "collect/slurm/slurm.hpp"
#include "data/evidence.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// Samples the host memory of one job: the series `job`, and `shm` and `address-space` where those can run out.
class HostCollector {
 public:
  struct Options {
    TreeRoot root;
    Environment environment;
    std::optional<Bytes> limit;  ///< From `--limit`. It replaces the real limit.
  };

  /// For a new job, construct this before the job starts. It records the shared memory and OOM kills that exist
  /// already.
  HostCollector(SystemFiles files, Options options);

  Tick sample(Seconds now);

  /// Looks for an OOM kill after the job's end, without taking a sample.
  std::optional<Event> look_for_oom_kill(Seconds now);

  /// The memory of each process that is not the job's, but counts against the job's limit. This reads a file or two for
  /// every process on the machine.
  [[nodiscard]] std::map<int, Bytes> neighbours() const;

  /// The part of the evidence that comes from /proc and cgroups, as of the last sample.
  [[nodiscard]] const HostEvidence& evidence() const { return evidence_; }
  [[nodiscard]] const ProcessTree& tree() const { return tree_; }
  [[nodiscard]] bool oom_killed_recently(Seconds now) const { return oom_.killed_recently(now); }

 private:
  void read_settings();
  void refill_budgets(Seconds now);
  void note_growth(Seconds now, Bytes used, Bytes scanned, Bytes found);
  void find_bound(Bytes used);
  std::optional<Bytes> limit_for(Seconds now, Bytes used);
  void add_side_series(const SharedMemory::Usage& shared, Tick& tick);
  void add_gauges(Tick& tick) const;
  [[nodiscard]] std::optional<double> oom_kills() const;

  SystemFiles files_;
  Options options_;
  ProcessTree tree_;
  std::optional<Cgroup> cgroup_;
  MemoryShares shares_;
  SharedMemory shared_;
  SlurmSiblings siblings_;
  OomDetector oom_;
  CpuBudget walk_budget_;
  CpuBudget scan_budget_;

  std::optional<Seconds> previous_sample_;
  Seconds next_settings_read_{};
  Seconds raised_until_;
  Bytes scanned_high_;
  Bytes previous_shared_;

  HostEvidence evidence_;
  std::optional<HostLimit> bound_;
  std::optional<Bytes> real_limit_;
  Seconds next_bound_{};
  std::optional<Bytes> address_space_limit_;
  std::size_t descriptors_ = 0;
  bool alone_in_cgroup_ = true;
  bool uses_dev_shm_ = false;
  bool reported_denial_ = false;
};

}  // namespace oomcast::collect
