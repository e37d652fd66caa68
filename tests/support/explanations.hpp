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

/// `kind line`, or `none`.
inline std::string root_of(std::string log, explain::Explainer& explainer = built_in_explainer()) {
  const auto problems = explanation_of(std::move(log), explainer).problems;
  return problems.empty() ? "none" : problems.front().kind + " " + std::to_string(problems.front().line.value_or(0));
}

/// Explains anything. Returns the promise of the JSON that was broken, if any. A refusal breaks none.
inline std::string flaw_in_explaining(const std::string& log) {
  try {
    Explanation explanation = explanation_of(log);
    std::ranges::move(explanation.warnings, std::back_inserter(explanation.problems));
    for (const Problem& each : explanation.problems) {
      if (each.kind.empty() || each.summary.empty() || each.advice.empty()) return "a problem lacks words";
      if (each.line < 1 || each.evidence.empty() || printable(each.evidence) != each.evidence)
        return "the evidence is unfit";
      if (each.requested && each.requested->rounded() < 0) return "the request is no size";
    }
  } catch (const UserError& error) {
    if (printable(error.what()) != error.what()) return "the refusal is not printable";
  }
  return "";
}

}  // namespace oomcast::test
