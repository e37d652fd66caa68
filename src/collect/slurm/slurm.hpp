// What Slurm tells a job through its environment.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// All the memory that the job was given on this node.
std::optional<Bytes> slurm_node_memory(const Environment& environment);

/// When the job's time is up. Slurm says so from version 23.02.
std::optional<std::chrono::sys_seconds> slurm_end_time(const Environment& environment);

/// The other tasks of the same Slurm job on this node. They draw on the same allocation, and where no cgroup adds
/// them up, only their environment shows who they are.
class SlurmSiblings {
 public:
  SlurmSiblings(SystemFiles files, const Environment& environment);

  /// What those among `outsiders` hold. Forked workers are left out, so this errs on the low side.
  Bytes usage(const std::vector<int>& outsiders);

 private:
  SystemFiles files_;
  std::string job_id_;
  std::map<int, bool> is_sibling_;
  unsigned calls_ = 0;
};

}  // namespace oomcast::collect
