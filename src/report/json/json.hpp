// The JSON that scripts rely on. Fields are added, never renamed or removed; docs/json.md lists them.
#pragma once

#include <span>
#include <string>

#include "data/comparison.hpp"
#include "data/model_scores.hpp"
#include "data/node_snapshot.hpp"
#include "data/report.hpp"

namespace oomcast::report {

std::string report_json(const Report& report);
std::string comparison_json(const Comparison& comparison);

/// For `runs` and `status`.
std::string reports_json(std::span<const Report> reports);

/// For /api/jobs. Unless `shows_code` is set, the result has no command line, path or stack.
std::string snapshot_json(const NodeSnapshot& snapshot, bool shows_code);

std::string evaluation_json(const Evaluation& evaluation);
std::string inventory_json(const ModelInventory& inventory);

}  // namespace oomcast::report
