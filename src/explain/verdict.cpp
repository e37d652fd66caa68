#include "explain/verdict.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "explain/card_arithmetic.hpp"
#include "explain/patterns.hpp"

namespace oomcast::explain {
namespace {

constexpr std::size_t longest_evidence = 600;
constexpr std::size_t most_warnings = 8;

using Sightings = std::vector<const Sighting*>;

std::string evidence_of(const Sighting& sighting) {
  constexpr std::size_t longest_lead = 200;
  std::string_view text = trim(sighting.text);
  const std::size_t at = sighting.row != nullptr ? place_of_match(sighting.row->match, text) : 0;
  if (at <= longest_lead) return shortened(printable(text), longest_evidence);
  text.remove_prefix(whole_characters(text, at - longest_lead / 2).size());
  return shortened("..." + printable(text), longest_evidence);
}

bool follows_from(const Sighting& effect, const Sighting& cause, const Signatures& signatures) {
  const auto names_it = [&](const Wording& wording) {
    return std::ranges::count(wording.follows, cause.row->kind) > 0;
  };
  const auto kind = signatures.kinds.find(effect.row->kind);
  return names_it(effect.row->wording) || (kind != signatures.kinds.end() && names_it(kind->second));
}

/// The weightiest first, an exception before a mere line, and of equals the earliest. Then whatever the first follows
/// from is moved before it.
Sightings ranked(const Trail::End& end, const Signatures& signatures) {
  Sightings open;
  for (const Sighting& each : end.open) {
    if (each.row != nullptr) open.push_back(&each);
  }
  const auto was_raised = [&](const Sighting* sighting) {
    return std::ranges::any_of(end.open, [&](const Sighting& each) {
      return each.is_raised && each.weight == Weight::cause && each.row != nullptr &&
             each.row->kind == sighting->row->kind;
    });
  };
  std::ranges::stable_sort(open, std::greater(), [&](const Sighting* each) {
    return std::tuple(!each->is_handled, each->weight, each->row->lasts, was_raised(each));
  });
  Sightings roots = open;
  while (!open.empty()) {
    std::erase_if(roots, [&](const Sighting* each) { return each->row->kind == open.front()->row->kind; });
    const auto root = std::ranges::find_if(
        roots, [&](const Sighting* each) { return follows_from(*open.front(), *each, signatures); });
    if (root == roots.end()) break;
    open.insert(open.begin(), *root);
  }
  return open;
}

/// The line that ends a job may have fewer sizes than the warning before it.
Reckoning reckoning_of(const Sighting& sighting, const Sightings& all, const Signatures& signatures) {
  std::string message = sighting.figures;
  if (Reckoning own = reckon(message, signatures.figures); own.requested && own.kind != full_card_kind) return own;
  for (const Sighting* const other : all) {
    if (other != &sighting && !other->is_handled && other->row != sighting.row)
      message.append("\n").append(other->figures);
  }
  Reckoning joint = reckon(message, signatures.figures);
  if (const auto requested = size_requested(sighting.figures, signatures.figures);
      requested && joint.requested && std::abs(*requested / *joint.requested - 1) > 0.01)
    return reckon(sighting.figures, signatures.figures);
  return joint;
}

Problem problem_of(const Sighting& sighting, const Sightings& all, const Signatures& signatures) {
  const Signature& row = *sighting.row;
  Reckoning reckoning{.kind = row.kind};
  if (row.kind == full_card_kind) reckoning = reckoning_of(sighting, all, signatures);
  if (sighting.known_cause) reckoning.kind = problem_kind_of(*sighting.known_cause);
  if (row.kind != full_card_kind && contains(row.kind, "oom"))
    reckoning.requested = size_requested(sighting.text, signatures.figures);
  Problem problem = problem_of_kind(reckoning.kind, signatures);
  problem.line = sighting.line;
  problem.evidence = evidence_of(sighting);
  problem.requested = reckoning.requested;
  problem.arithmetic = reckoning.arithmetic;
  if (reckoning.kind == row.kind && !row.wording.summary.empty()) problem.summary = row.wording.summary;
  if (reckoning.kind == row.kind && !row.wording.advice.empty()) problem.advice = row.wording.advice;
  if (sighting.known_cause == GpuOomCause::leak) {
    problem.history =
        "A leak: oomcast saw the job's GPU memory grow, so a smaller batch or more memory only delays it.";
    problem.advice = "Fix the leak. `oomcast report` shows what was found of its cause.";
  }
  return problem;
}

std::optional<Problem> unexplained_in(const Trail::End& end, const Sighting* root) {
  const auto exception = std::ranges::find_if(
      end.open, [](const Sighting& each) { return each.row == nullptr && each.weight > Weight::warning; });
  const Sighting* failure = exception != end.open.end() ? &*exception : nullptr;
  if (failure == nullptr && end.last_failure && root == nullptr) failure = &*end.last_failure;
  const bool is_in_doubt =
      root == nullptr || root->weight == Weight::warning ||
      (failure != nullptr && failure->order < root->order && (root->weight < Weight::cause || root->names_exception));
  if (failure == nullptr || !is_in_doubt) return std::nullopt;
  return Problem{
      .summary = "No signature knows this failure.", .line = failure->line, .evidence = evidence_of(*failure)};
}

}  // namespace

Problem problem_of_kind(std::string_view kind, const Signatures& signatures) {
  Problem problem{.kind = std::string(kind)};
  if (const auto known = signatures.kinds.find(kind); known != signatures.kinds.end()) {
    problem.summary = known->second.summary;
    problem.advice = known->second.advice;
  }
  if (kind == full_card_kind || kind == problem_kind_of(GpuOomCause::fragmentation) || kind == "host-oom") {
    problem.history =
        "Not known. If the job ran for long, it may leak, and then less load only delays the end: `oomcast run` tells, "
        "and names the line.";
  }
  return problem;
}

Explanation verdict_on(const Trail::End& end, const Signatures& signatures) {
  Explanation explanation;
  const Sightings open = ranked(end, signatures);
  std::vector<std::string_view> told;
  Sightings warnings;
  for (const Sighting* const each : open) {
    const bool is_first_of_kind = std::ranges::count(told, each->row->kind) == 0;
    const bool is_aside = each != open.front() && (each->is_handled || each->weight == Weight::warning);
    if (is_first_of_kind && !is_aside) {
      explanation.problems.push_back(problem_of(*each, open, signatures));
      told.push_back(each->row->kind);
    } else if (is_aside && each->line != open.front()->line) {
      warnings.push_back(each);
    }
  }
  for (const Sighting& each : end.passed) {
    if (each.row != nullptr && std::ranges::count(open, &each) == 0) warnings.push_back(&each);
  }
  std::ranges::sort(warnings, {}, &Sighting::order);
  for (const Sighting* const each : std::span(warnings).last(std::min(warnings.size(), most_warnings)))
    explanation.warnings.push_back(problem_of(*each, {}, signatures));
  explanation.unexplained = unexplained_in(end, open.empty() ? nullptr : open.front());
  return explanation;
}

}  // namespace oomcast::explain
