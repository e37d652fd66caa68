#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/report.hpp"
#include "monitor/settings.hpp"

namespace oomcast::monitor {

struct RunResult {
  int status = 0;                  ///< The job's, as a shell gives it.
  std::optional<Verdict> verdict;  ///< Empty if the watcher did not live to say.
};

/// Runs `command` as if oomcast were not there, and watches it from another process, in which `deliver` is called
/// with the final report.
RunResult run_job(const std::vector<std::string>& command, const Settings& settings,
                  const std::function<void(const Report&)>& deliver);

}  // namespace oomcast::monitor
