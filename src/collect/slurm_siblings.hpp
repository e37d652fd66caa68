#pragma once

#include <map>
#include <string>
#include <vector>

#include "collect/procfs.hpp"

namespace oomcast::collect {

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
