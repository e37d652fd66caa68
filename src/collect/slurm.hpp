// What Slurm tells a job through its environment.
#pragma once

#include <chrono>
#include <optional>

#include "collect/procfs.hpp"

namespace oomcast::collect {

/// All the memory that the job was given on this node.
std::optional<Bytes> slurm_node_memory(const Environment& environment);

/// When the job's time is up. Slurm says so from version 23.02.
std::optional<std::chrono::sys_seconds> slurm_end_time(const Environment& environment);

}  // namespace oomcast::collect
