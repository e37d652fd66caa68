#pragma once

#include <functional>
#include <optional>

#include "collect/cgroup.hpp"
#include "collect/procfs.hpp"

namespace oomcast::collect {

/// The bound that a job will meet first: the machine, a cgroup, or Slurm's allocation where no cgroup holds the job to
/// it. Only then is `allocation_used` asked what the allocation's tasks hold. Empty if /proc/meminfo cannot be read.
std::optional<Bound> tightest_bound(const SystemFiles& files, const std::optional<Cgroup>& cgroup,
                                    const Environment& environment, const std::function<Bytes()>& allocation_used);

}  // namespace oomcast::collect
