#pragma once

#include <optional>

#include "collect/memory_shares.hpp"
#include "collect/node/kill_count.hpp"
#include "collect/node/process_table.hpp"
#include "collect/oom_detector.hpp"
#include "core/evidence.hpp"

namespace oomcast::collect {

/// Samples the host memory of one of a node's jobs, as the series `job`.
///
/// Where the job has a cgroup to itself, the kernel's count for that is exact, and needs no privilege. Otherwise its
/// processes are added up as under `run`, but /dev/shm counts only as far as it is mapped.
class GroupSampler {
 public:
  /// All jobs share the last three, which must outlive this. The budget is for page-table walks.
  GroupSampler(const SystemFiles& files, const CgroupHierarchy& cgroups, CpuBudget& budget, KillClaims& claims)
      : files_(files), cgroups_(&cgroups), budget_(&budget), claims_(&claims), shares_(files), kills_(files) {}

  /// `environment` is the job's own word, so it is asked only for Slurm's allocation.
  Observation sample(Seconds now, const ProcessGroup& group, const Environment& environment);

  /// For when the last process has gone.
  std::optional<Event> look_for_oom_kill(Seconds now) { return look_for_oom_kill(now, {}); }

  /// As of the last sample.
  [[nodiscard]] const Evidence& evidence() const { return evidence_; }

 private:
  std::optional<Event> look_for_oom_kill(Seconds now, const std::vector<ProcessUsage>& processes);

  SystemFiles files_;
  const CgroupHierarchy* cgroups_;
  CpuBudget* budget_;
  KillClaims* claims_;
  MemoryShares shares_;
  KillCount kills_;
  OomDetector oom_;
  std::optional<Cgroup> whole_;
  Evidence evidence_;
  std::optional<int> samples_since_nearly_full_;
};

}  // namespace oomcast::collect
