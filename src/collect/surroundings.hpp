// What a bug report should say about where a job runs.
#pragma once

#include "collect/procfs.hpp"
#include "core/series.hpp"

namespace oomcast::collect {

/// The kernel, the distribution and the machine's memory, and those of the job's variables that bear on memory.
Labels describe_machine(const SystemFiles& files, const Environment& environment);

/// The program of a process, and the versions of the well-known Python packages whose libraries it has loaded.
Labels describe_process(const SystemFiles& files, int pid);

}  // namespace oomcast::collect
