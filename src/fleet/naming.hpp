// Names by which jobs on different hosts can be told to be alike, or to belong together.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "core/board.hpp"

namespace oomcast::fleet {

/// A digest of the owner, the executable's name and, for Python, that of the script or module. No path or other
/// argument goes into it. Half the world runs a train.py, so without the owner it would say nothing. Empty for a
/// notebook or a prompt.
std::string program_of(const JobIdentity& identity, std::span<const std::string> command);

/// For a Slurm job, a pod that is numbered, or a rank that is told where its master is. Empty for any other job.
std::string group_of(const JobIdentity& identity, const std::map<std::string, std::string, std::less<>>& environment);

/// A digest of the innermost calls, without folders, line numbers or versions. `frames` has the outermost first.
std::string stack_digest(std::span<const Frame> frames);

/// The same for all parts of one job, and for no other job.
std::string family_of(const JobIdentity& identity);

}  // namespace oomcast::fleet
