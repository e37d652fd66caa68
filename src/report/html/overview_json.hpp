// What /api/overview serves to the dashboard and to `top`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "report/words/job_row.hpp"

namespace oomcast::report {

std::string overview_json(const Overview& overview);

/// Empty if `text` is no overview. All text in the result is printable, and all figures are within reason.
std::optional<Overview> parse_overview(std::string_view text);

}  // namespace oomcast::report
