// The JSON that scripts rely on. Fields are added, never renamed or removed; docs/json.md lists them.
#pragma once

#include <span>
#include <string>

#include "core/board.hpp"
#include "core/comparison.hpp"
#include "core/inventory.hpp"
#include "core/report.hpp"
#include "core/scores.hpp"

namespace oomcast::present {

std::string report_json(const Report& report);
std::string explanation_json(const Explanation& explanation);
std::string comparison_json(const Comparison& comparison);

/// For `runs` and `status`.
std::string reports_json(std::span<const Report> reports);

/// For /api/jobs. Unless `shows_code`, it has no command line, path or stack.
std::string board_json(const Board& board, bool shows_code);

/// For `alert test` and `alert flush`.
std::string channels_json(std::span<const Remainder> remainders);

std::string evaluation_json(const Evaluation& evaluation);
std::string inventory_json(const Inventory& inventory);

}  // namespace oomcast::present
