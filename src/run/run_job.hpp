#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/report.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

struct RunResult {
  int status = 0;                  ///< The job's exit status, as a shell reports it.
  std::optional<Verdict> verdict;  ///< Empty if the watcher was killed.
};

/// Runs `command` as if oomcast were not there, and watches it from another process, in which `deliver` is called
/// with the final report.
RunResult run_job(const std::vector<std::string>& command, const Settings& settings,
                  const std::function<void(const Report&)>& deliver);

/// Watches a running job until it ends, or until oomcast is told to stop. The job is sent nothing.
/// Throws `UserError` if there is no such process.
Report watch_job(int pid, const Settings& settings, const std::string& hook_socket);

}  // namespace oomcast::run
