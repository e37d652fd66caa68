#pragma once

#include <optional>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/node/process_table.hpp"
#include "collect/proc/memory_shares.hpp"
#include "collect/proc/oom_detector.hpp"
#include "data/evidence.hpp"

namespace oomcast::collect {

/// The OOM kills in the cgroups that a job has been seen in, since it was. Those groups come and go with its steps.
class KillCount {
 public:
  explicit KillCount(SystemFiles files) : files_(std::move(files)) {}

  void include(const Cgroup& cgroup);

  /// A runtime removes a cgroup within moments of a kill, and its count with it. So if one has gone while the machine's
  /// count has risen, that is taken for a kill there, provided that the job `was_nearly_full`. Where no group has a
  /// count, the machine's stands for it.
  double update(bool was_nearly_full);

 private:
  struct Counted {
    Cgroup cgroup;
    double kills = 0;
  };

  SystemFiles files_;
  std::vector<Counted> groups_;
  std::optional<double> machine_;
  double total_ = 0;
};

/// Hands each of the machine's OOM kills out once. Jobs that share a cgroup all see its count rise, and one of them may
/// happen to end just then.
class KillClaims {
 public:
  /// After the processes have been listed, so that the kill of any that has gone is counted.
  void update(Seconds now, const SystemFiles& files);

  /// False if every recent kill is spoken for.
  bool claim();

 private:
  std::optional<double> count_;
  double unclaimed_ = 0;
  Seconds risen_at_{};
};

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
  std::optional<Cgroup> whole_;
  HostEvidence evidence_;
  std::optional<int> samples_since_nearly_full_;
};

}  // namespace oomcast::collect
