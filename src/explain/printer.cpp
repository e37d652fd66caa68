#include "explain/printer.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <span>

#include "base/text.hpp"

namespace oomcast::explain {
namespace {

using Json = nlohmann::ordered_json;

/// Only the root cause is quoted in full.
constexpr std::size_t longest_short_quote = 160;

std::string place_of(const Problem& problem) { return problem.line ? fmt::format("line {}: ", *problem.line) : ""; }

std::string heading_of(const Problem& problem) { return fmt::format("{} [{}]", problem.summary, problem.kind); }

std::string details_of(const Problem& problem) {
  std::string text;
  for (const auto& [label, part] :
       {std::pair{"sizes", &problem.arithmetic}, {"history", &problem.history}, {"advice", &problem.advice}}) {
    if (!part->empty()) text += labelled(label, *part);
  }
  return text;
}

std::string short_list(std::string_view title, std::span<const Problem> problems) {
  std::string text = problems.empty() ? "" : fmt::format("\n{}\n", title);
  for (const Problem& each : problems) {
    text += fmt::format("  {}\n    {}{}\n", heading_of(each), place_of(each),
                        shortened(each.evidence, longest_short_quote));
  }
  return text;
}

Json problem_json(const Problem& problem) {
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"kind", text_or_null(problem.kind)},
          {"summary", problem.summary},
          {"line", problem.line ? Json(*problem.line) : Json()},
          {"evidence", problem.evidence},
          {"requested_bytes", problem.requested ? Json(problem.requested->rounded()) : Json()},
          {"arithmetic", text_or_null(problem.arithmetic)},
          {"history", text_or_null(problem.history)},
          {"advice", text_or_null(problem.advice)}};
}

Json problems_json(std::span<const Problem> problems) {
  Json array = Json::array();
  for (const Problem& each : problems) array.push_back(problem_json(each));
  return array;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const Style& style) {
  const auto& [problems, warnings, unexplained] = explanation;
  std::string text;
  if (!problems.empty()) {
    const Problem& root = problems.front();
    text = fmt::format("{} {}\n", style.paint(Tone::bad, unexplained ? "Likely cause:" : "Root cause:"),
                       heading_of(root)) +
           labelled("seen", place_of(root) + root.evidence) + details_of(root) +
           short_list("Also in the log, perhaps as a result:", std::span(problems).subspan(1));
  }
  if (unexplained) {
    text +=
        problems.empty()
            ? style.paint(Tone::warning, "The job failed with an error that oomcast does not know.") + "\n"
            : "\noomcast does not know this error. If it is unrelated to the problem above, it is the real cause:\n";
    text += labelled("seen", place_of(*unexplained) + unexplained->evidence);
  }
  if (!explanation.has_failure()) {
    text = style.paint(Tone::good, "The log shows no failure.") +
           " If the job died anyway, it was killed from outside: check `dmesg -T` or the scheduler.\n";
  }
  return text + short_list("Warnings, and errors that the job recovered from:", warnings);
}

std::string root_cause_lines(const Explanation& explanation, const Style& style) {
  if (explanation.problems.empty()) return {};
  const Problem& root = explanation.problems.front();
  const auto& other = explanation.unexplained;
  return row(other ? "perhaps" : "failure", style.paint(Tone::bad, heading_of(root))) + details_of(root) +
         (other ? row("or else", shortened(other->evidence, longest_short_quote)) : "");
}

std::string explanation_json(const Explanation& explanation) {
  return with_explanation(explanation, {{"schema", 1}}).dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json with_explanation(const Explanation& explanation, Json object) {
  object["problems"] = problems_json(explanation.problems);
  object["warnings"] = problems_json(explanation.warnings);
  object["unexplained"] = explanation.unexplained ? problem_json(*explanation.unexplained) : Json();
  return object;
}

}  // namespace oomcast::explain
