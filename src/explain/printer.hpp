#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/terminal.hpp"
#include "data/report.hpp"

namespace oomcast::explain {

/// The whole explanation as text, for `explain` and `report`.
std::string explanation_text(const Explanation& explanation, const Style& style);

/// Only the root cause, for the summary of `run`. Empty if no cause is known.
std::string root_cause_lines(const Explanation& explanation, const Style& style);

/// The JSON output of `explain`. docs/json.md lists the fields.
std::string explanation_json(const Explanation& explanation);

/// Returns `object` with the fields `problems`, `warnings` and `unexplained` added. A report's JSON has them too.
nlohmann::ordered_json with_explanation(const Explanation& explanation, nlohmann::ordered_json object);

}  // namespace oomcast::explain
