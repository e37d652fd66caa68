// The text of a comparison of two runs.
#pragma once

#include <string>
#include <vector>

#include "data/comparison.hpp"
#include "report/words/assessment.hpp"

namespace oomcast::report {

/// Whether the fix worked. Only the tone and the verdict are set.
Assessment assess(const Comparison& comparison, Translator translator = {});

/// One line of the side-by-side table.
struct ComparisonRow {
  std::string label;
  std::string before;
  std::string after;
};

struct ComparisonGroup {
  std::string title;
  std::vector<ComparisonRow> rows;
};

/// One group for the runs, one for each resource, and one for the findings.
std::vector<ComparisonGroup> comparison_table(const Comparison& comparison, Translator translator = {});

std::string comparison_text(const Comparison& comparison, const Style& style);

}  // namespace oomcast::report
