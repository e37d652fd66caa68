// Names by which jobs on different hosts can be told to be alike, or to belong together.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>

#include "base/masker/masker.hpp"
#include "collect/proc/procfs.hpp"
#include "data/node_snapshot.hpp"

namespace oomcast::cluster {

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

/// The number itself if it has no name. It may ask a directory server.
std::string user_name(unsigned user);

/// The command of a process, or of its parent if it is a worker that Python's multiprocessing has spawned.
std::vector<std::string> command_behind(const collect::SystemFiles& files, const collect::ProcessStat& process);

/// Fills in `process`, `program` and `group` from a job's largest process. The owner must be there already.
void identify_by(const collect::ProcessStat& largest, std::span<const std::string> command,
                 const collect::Environment& environment, const Masker& masker, JobIdentity& identity);

/// Adds up a job's memory by rank. Each process's environment is read once.
class RankSums {
 public:
  explicit RankSums(collect::SystemFiles files) : files_(std::move(files)) {}

  std::map<int, Bytes> of(std::span<const ProcessUsage> processes);

 private:
  collect::SystemFiles files_;
  std::map<collect::ProcessKey, std::optional<int>> ranks_;
};

}  // namespace oomcast::cluster
