#pragma once

#include <string>

#include "base/terminal.hpp"
#include "data/report.hpp"

namespace oomcast::explain {

/// All of it, for `explain` and `report`.
std::string explanation_text(const Explanation& explanation, const Style& style);

/// The root cause alone, for the last lines of `run`. Empty if none is known.
std::string root_cause_lines(const Explanation& explanation, const Style& style);

}  // namespace oomcast::explain
