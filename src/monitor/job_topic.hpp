#pragma once

#include <string>

#include "collect/procfs.hpp"

namespace oomcast::monitor {

/// The same for the ranks of one job on a host, also if each has an oomcast of its own. `job` is its name or its
/// command, and `folder` its working directory.
std::string job_topic(const std::string& job, const std::string& folder, const collect::Environment& environment);

}  // namespace oomcast::monitor
