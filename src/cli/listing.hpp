#pragma once

#include <optional>
#include <vector>

#include "core/report.hpp"

namespace oomcast::cli {

/// The recorded runs, oldest first; with `written_within`, only those written to so recently.
/// A recording that cannot be read is remarked on and left out.
std::vector<Report> recorded_runs(std::optional<Seconds> written_within = std::nullopt);

}  // namespace oomcast::cli
