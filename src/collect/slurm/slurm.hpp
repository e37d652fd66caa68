// The limits that Slurm puts in a job's environment.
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

/// When the job reaches its time limit. Slurm sets this from version 23.02.
std::optional<std::chrono::sys_seconds> slurm_end_time(const Environment& environment);

/// The other tasks of the same Slurm job on this node, which share its allocation. If no cgroup contains them all, they
/// can be recognised only by their environment.
class SlurmSiblings {
 public:
  SlurmSiblings(SystemFiles files, const Environment& environment);

  /// The memory of the tasks among `outsiders`. Forked workers are left out, so the result may be too low.
  Bytes usage(const std::vector<int>& outsiders);

  /// Whether the process was such a task at the last call of `usage`.
  [[nodiscard]] bool includes(int pid) const { return is_sibling_.contains(pid) && is_sibling_.at(pid); }

 private:
  SystemFiles files_;
  std::string job_id_;
  std::map<int, bool> is_sibling_;
  unsigned calls_ = 0;
};

}  // namespace oomcast::collect
