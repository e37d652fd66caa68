// A comparison in words.
#pragma once

#include <string>
#include <vector>

#include "data/comparison.hpp"
#include "report/words/answer.hpp"

namespace oomcast::report {

/// Whether the fix worked. Only the tone and the verdict are set.
Answer answer_for(const Comparison& comparison, Translator translator = {});

/// One line of the side-by-side table.
struct Contrast {
  std::string label;
  std::string before;
  std::string after;
};

struct ContrastGroup {
  std::string title;
  std::vector<Contrast> rows;
};

/// The runs, each resource, and the findings.
std::vector<ContrastGroup> contrasts_of(const Comparison& comparison, Translator translator = {});

std::string comparison_text(const Comparison& comparison, const Style& style);

}  // namespace oomcast::report
