// Identifiers that show whether jobs on different hosts run the same code, or are parts of one job.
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
/// argument goes into it. The owner is included because very many scripts are called train.py. Empty for a
/// notebook or an interactive prompt.
std::string program_of(const JobIdentity& identity, std::span<const std::string> command);

/// The group of a Slurm job, a numbered pod, or a rank that has MASTER_ADDR. Empty for any other job.
std::string group_of(const JobIdentity& identity, const std::map<std::string, std::string, std::less<>>& environment);

/// A digest of the innermost calls, without folders, line numbers or versions. `frames` has the outermost first.
std::string stack_digest(std::span<const Frame> frames);

/// A key that all parts of one job share, and no other job.
std::string job_key_of(const JobIdentity& identity);

/// The user's name, or the number if there is no name. This may ask a directory server.
std::string user_name(unsigned user);

/// The command of a process, or of its parent if it is a worker that Python's multiprocessing has spawned.
std::vector<std::string> command_behind(const collect::SystemFiles& files, const collect::ProcessStat& process);

/// Fills in `process`, `program` and `group` from a job's largest process. `user` must already be set.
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
