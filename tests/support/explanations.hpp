#pragma once

#include <algorithm>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "explain/explainer.hpp"

namespace oomcast::test {

inline explain::Explainer& built_in_explainer() {
  static explain::Explainer explainer(explain::load_signatures({}));
  return explainer;
}

inline Explanation explanation_of(std::string log, explain::Explainer& explainer = built_in_explainer()) {
  return explainer.explain(logs::Input::of("log", std::move(log)));
}

/// The root cause as `kind line`, or `none`.
inline std::string root_of(std::string log, explain::Explainer& explainer = built_in_explainer()) {
  const auto problems = explanation_of(std::move(log), explainer).problems;
  return problems.empty() ? "none" : problems.front().kind + " " + std::to_string(problems.front().line.value_or(0));
}

/// Explains any bytes, and returns what is wrong with the result. Empty if the result is valid or the log is refused.
inline std::string invalid_output_for(const std::string& log) {
  try {
    Explanation explanation = explanation_of(log);
    std::ranges::move(explanation.warnings, std::back_inserter(explanation.problems));
    for (const Problem& each : explanation.problems) {
      if (each.kind.empty() || each.summary.empty() || each.advice.empty()) return "a problem lacks text";
      if (each.line < 1 || each.evidence.empty() || printable(each.evidence) != each.evidence)
        return "the evidence is invalid";
      if (each.requested && each.requested->rounded() < 0) return "the requested size is negative";
    }
  } catch (const UserError& error) {
    if (printable(error.what()) != error.what()) return "the refusal is not printable";
  }
  return "";
}

}  // namespace oomcast::test
