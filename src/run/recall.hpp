// What has been learned before a job, and what is learned from it. A file that cannot be used never stops a job from
// being watched: each function returns what the user should be told instead.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/report.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// Gives `settings.forecast` the models that it lacks, and the profile of `settings.name` or else of `command`.
std::vector<std::string> recall(Settings& settings, const std::optional<std::string>& command);

/// Adds a run to the profile that was recalled for it, if the job succeeded and never ran out of memory.
std::optional<std::string> remember(const Settings& settings, const Report& report, const RunPattern& pattern);

}  // namespace oomcast::run
