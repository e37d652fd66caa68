#pragma once

#include <optional>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/node/process_table.hpp"
#include "collect/proc/memory_shares.hpp"
#include "collect/proc/oom_detector.hpp"
#include "data/evidence.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// Counts the OOM kills in each cgroup that a job has been seen in, from the time that it was first seen there. These
/// groups are created and removed with the job's steps.
class KillCount {
 public:
  explicit KillCount(SystemFiles files) : files_(std::move(files)) {}

  void include(const Cgroup& cgroup);

  /// Returns the count so far. A runtime removes a cgroup, and with it the count, just after a kill. So if a group has
  /// gone, the machine's count has risen, and the job `was_nearly_full`, that counts as a kill. If no group has a
  /// count, the machine's count is used.
  double update(bool was_nearly_full);

 private:
  struct CountedGroup {
    Cgroup cgroup;
    double kills = 0;
  };

  SystemFiles files_;
  std::vector<CountedGroup> groups_;
  std::optional<double> machine_;
  double total_ = 0;
};

/// Makes sure that each OOM kill on the machine is attributed to one job only. Jobs that share a cgroup all see its
/// count rise, and another of them may happen to end at the same moment.
class KillClaims {
 public:
  /// Call this after listing the processes, so that the count includes the kill of any process that has gone.
  void update(Seconds now, const SystemFiles& files);

  /// Returns false if every recent kill has been claimed already.
  bool claim();

 private:
  std::optional<double> count_;
  double unclaimed_ = 0;
  Seconds risen_at_{};
};

/// Samples the host memory of one of a node's jobs, as the series `job`.
///
/// If the job has a cgroup to itself, the kernel's count for that cgroup is used. It is exact, and needs no privilege.
/// Otherwise the processes are added up as under `run`, except that only the mapped part of /dev/shm counts.
class GroupSampler {
 public:
  /// All jobs share `cgroups`, `budget` and `claims`, which must outlive this object. The budget is for page-table
  /// walks.
  GroupSampler(const SystemFiles& files, const CgroupHierarchy& cgroups, CpuBudget& budget, KillClaims& claims)
      : files_(files), cgroups_(&cgroups), budget_(&budget), claims_(&claims), shares_(files), kills_(files) {}

  /// The job controls its `environment`, so only Slurm's allocation is taken from it.
  Tick sample(Seconds now, const ProcessGroup& group, const Environment& environment);

  /// Call this when the job's last process has gone.
  std::optional<Event> look_for_oom_kill(Seconds now) { return look_for_oom_kill(now, {}); }

  /// As of the last sample.
  [[nodiscard]] const HostEvidence& evidence() const { return evidence_; }

 private:
  std::optional<Event> look_for_oom_kill(Seconds now, const std::vector<ProcessUsage>& processes);

  SystemFiles files_;
  const CgroupHierarchy* cgroups_;
  CpuBudget* budget_;
  KillClaims* claims_;
  MemoryShares shares_;
  KillCount kills_;
  OomDetector oom_;
  std::optional<Cgroup> own_cgroup_;  ///< The cgroup that holds the whole job and nothing else, if there is one.
  HostEvidence evidence_;
  std::optional<int> samples_since_nearly_full_;
};

}  // namespace oomcast::collect
