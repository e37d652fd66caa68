#pragma once

#include "core/report.hpp"
#include "monitor/settings.hpp"

namespace oomcast::monitor {

/// Watches a running job until it ends, or until oomcast is told to stop. The job is sent nothing.
/// Throws `UserError` if there is no such process.
Report watch_job(int pid, const Settings& settings, const std::string& hook_socket);

}  // namespace oomcast::monitor
