#pragma once

#include <optional>
#include <string>

#include "collect/procfs.hpp"

namespace oomcast::monitor {

/// The same for the ranks of one job on a host, also if each has an oomcast of its own, and different for the jobs of a
/// sweep. `folder` is the working directory.
std::string job_topic(const std::string& command, const std::optional<std::string>& name, const std::string& folder,
                      const collect::Environment& environment);

}  // namespace oomcast::monitor
