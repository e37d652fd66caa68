#pragma once

#include <filesystem>
#include <vector>

#include "data/report.hpp"

namespace oomcast::cli {

/// A recording that cannot be read is remarked on and left out.
std::vector<Report> recorded_runs(const std::vector<std::filesystem::path>& paths);

}  // namespace oomcast::cli
