// What lies in /dev/shm, and what of it a process holds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/cpu_budget.hpp"
#include "collect/proc/process_tree.hpp"
#include "collect/proc/system_files.hpp"
#include "collect/shm/shm_ledger.hpp"

namespace oomcast::collect {

struct ShmSpace {
  Bytes used;
  Bytes free;
};

std::optional<ShmSpace> read_shm_space(const SystemFiles& files);
ShmFiles list_shm(const SystemFiles& files);
void add_holdings(const SystemFiles& files, int pid, Holdings& holdings);

/// A job's shared memory: its cgroup's count if it has the cgroup to itself, and otherwise its files in /dev/shm, its
/// memfds and what else it maps.
class SharedMemory {
 public:
  struct Usage {
    Bytes all;
    Bytes in_dev_shm;
    std::optional<Bytes> dev_shm_free;
  };

  /// Takes stock of what is there already. `job_is_new` says that none of that can be the job's.
  SharedMemory(SystemFiles files, const std::optional<Cgroup>& cgroup, bool job_is_new);

  /// `mapped` is the shared memory that the job's processes map. `own_cgroup` is null if the job has company there.
  Usage update(const ProcessTree& tree, Bytes mapped, const Cgroup* own_cgroup, CpuBudget& budget);

 private:
  void scan(const ProcessTree& tree);
  std::optional<std::vector<Activity>> others_activity(const ProcessTree& tree);
  [[nodiscard]] Activity totals_of(const ProcessStat& stat) const;

  SystemFiles files_;
  Bytes cgroup_before_;
  ShmLedger ledger_;
  ShmLedger::Account account_;
  Bytes machine_at_scan_{-1};
  Bytes dev_shm_at_scan_;
  Bytes mapped_at_scan_;
  std::optional<Activity> job_totals_;
  std::map<ProcessKey, Activity> others_totals_;  ///< When they were last asked for.
  bool others_known_ = false;
};

}  // namespace oomcast::collect
