#pragma once

#include <optional>

#include "collect/cgroup.hpp"
#include "collect/procfs.hpp"

namespace oomcast::collect {

/// The bound that a job which holds `used` will meet first: the machine, a cgroup, or Slurm's allocation where no
/// cgroup holds the job to it. Empty only if /proc/meminfo cannot be read.
std::optional<Bound> tightest_bound(const SystemFiles& files, const std::optional<Cgroup>& cgroup,
                                    const Environment& environment, Bytes used);

}  // namespace oomcast::collect
