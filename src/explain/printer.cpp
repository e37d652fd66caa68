#include "explain/printer.hpp"

#include <fmt/format.h>

#include <span>

#include "base/terminal.hpp"
#include "base/text.hpp"

namespace oomcast::explain {
namespace {

constexpr std::size_t longest_aside = 160;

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

std::string asides_text(std::string_view title, std::span<const Problem> problems) {
  std::string text = problems.empty() ? "" : fmt::format("\n{}\n", title);
  for (const Problem& each : problems)
    text += fmt::format("  {}\n    {}{}\n", heading_of(each), place_of(each), shortened(each.evidence, longest_aside));
  return text;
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
           asides_text("Also in the log, perhaps as a result:", std::span(problems).subspan(1));
  }
  if (unexplained) {
    text += problems.empty()
                ? style.paint(Tone::warning, "The job failed, and no signature knows why.") + "\n"
                : "\nNo signature knows this error. If it has nothing to do with the above, it is the cause:\n";
    text += labelled("seen", place_of(*unexplained) + unexplained->evidence);
  }
  if (!explanation.has_failure()) {
    text = style.paint(Tone::good, "No failure shows in the log.") +
           " If the job is dead all the same, it was killed from outside: ask `dmesg -T` or the scheduler.\n";
  }
  return text + asides_text("Warnings, and errors that the job got past:", warnings);
}

std::string root_cause_lines(const Explanation& explanation, const Style& style) {
  if (explanation.problems.empty()) return {};
  const Problem& root = explanation.problems.front();
  const auto& other = explanation.unexplained;
  return row(other ? "perhaps" : "failure", style.paint(Tone::bad, heading_of(root))) + details_of(root) +
         (other ? row("or else", shortened(other->evidence, longest_aside)) : "");
}

}  // namespace oomcast::explain
