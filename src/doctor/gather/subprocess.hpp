#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>

#include "base/process.hpp"

namespace oomcast::doctor {

using Deadline = std::chrono::steady_clock::time_point;

inline bool has_passed(Deadline deadline) { return std::chrono::steady_clock::now() >= deadline; }

struct Ending {
  bool is_late = false;
  std::optional<std::string> failure;  ///< `killed by SIGSEGV`, `exited with status 1`.
  std::string output;                  ///< Standard output and error together. If they are long, their end.
};

/// Runs `program` until it exits or the deadline comes, then kills its process group. Threads may call it at once.
Ending run_until(Spawn program, Deadline deadline);

/// While it lives, descendants that lose their parent become ours. It then ends every child that it did not find at
/// the start, so that not even a daemon started by an import is left.
class Reaper {
 public:
  Reaper();
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  ~Reaper();

 private:
  std::set<int> inherited_;  ///< From a shell that became oomcast by exec.
};

}  // namespace oomcast::doctor
