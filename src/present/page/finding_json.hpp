// Findings for the front end.
#pragma once

#include "core/report.hpp"
#include "present/page/parts.hpp"

namespace oomcast::present::page {

/// `findings`, each with its source lines and its stacks, and the `frames` that the stacks refer to by number.
Json findings_json(const Report& report);

}  // namespace oomcast::present::page
