#pragma once

#include <map>
#include <span>
#include <string>

#include "collect/procfs.hpp"
#include "core/board.hpp"
#include "core/masker/masker.hpp"

namespace oomcast::monitor {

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

}  // namespace oomcast::monitor
