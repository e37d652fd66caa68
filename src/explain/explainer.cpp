#include "explain/explainer.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "explain/card_arithmetic.hpp"
#include "explain/error_tracker.hpp"

namespace oomcast::explain {
namespace {

// Turning the lines of a log into the text that a terminal would have shown.

/// A job may print a whole tensor or dataset on one line.
constexpr std::size_t longest_line_in_mib = 64;
constexpr char escape = '\x1b';

bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }

/// The length of the terminal code that `text` starts with. Only codes for colours and the cursor are longer than 1.
std::size_t length_of_code(std::string_view text) {
  if (text.size() < 2 || text[1] != '[') return 1;
  std::size_t end = 2;
  while (end < text.size() && text[end] >= ' ' && text[end] < '@') ++end;
  return std::min(end + 1, text.size());
}

/// `line` without colours and other terminal codes, and with one space for each run of control characters. The result
/// points into `line` or into `buffer`.
std::string_view plain_text(std::string_view line, std::string& buffer) {
  if (std::ranges::none_of(line, is_control)) return line;
  buffer.clear();
  for (std::string_view rest = line; !rest.empty();) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if(rest, is_control) - rest.begin());
    buffer += rest.substr(0, length);
    rest.remove_prefix(length);
    if (rest.empty()) break;
    if (rest.front() != escape && !buffer.ends_with(' ')) buffer += ' ';
    rest.remove_prefix(rest.front() == escape ? length_of_code(rest) : 1);
  }
  return buffer;
}

/// Whether the line holds several lines with `\n` written out between them, as in a JSON log or in Python's repr.
bool is_folded(std::string_view line) {
  // A Windows path may contain `\n` too, so that alone is not enough.
  return contains(line, "\\") && (contains(line, "\\n ") || contains(line, "\\n\\") || contains(line, "{\""));
}

std::vector<std::string> unfolded(std::string_view line) {
  std::string text = replaced(line, "\\\\", "/");
  for (const auto& [from, to] : {std::pair{"\\n", "\n"},
                                 {"\\r", "\n"},
                                 {"\\t", " "},
                                 {"\\\"", "\""},
                                 {"\\'", "'"},
                                 {"\\u001b", "\x1b"},
                                 {"\\u003c", "<"},
                                 {"\\u003e", ">"}})
    text = replaced(text, from, to);
  std::vector<std::string> lines;
  std::string buffer;
  for (const std::string_view part : words(text, "\n")) lines.emplace_back(plain_text(part, buffer));
  return lines;
}

/// Recognises oomcast's own lines in the log of a job under `oomcast run`. They would match signatures too.
class OwnLines {
 public:
  /// Call this for each line in turn, since an indented line continues the line above it.
  bool is_own(std::string_view line) {
    constexpr std::string_view name = "oomcast";
    const std::string_view rest = line.substr(line.starts_with(name) ? name.size() : line.size());
    const bool begins =
        rest.starts_with(": ") || (rest.size() > 3 && rest[0] == ' ' && is_digit(rest[1]) && rest[3] == ':');
    is_within_ = begins || (is_within_ && line.starts_with("  "));
    return is_within_;
  }

 private:
  bool is_within_ = false;
};

// Choosing the root cause among the errors that were found.

/// These two limits keep the output readable. docs/json.md states both.
constexpr std::size_t longest_evidence = 600;
constexpr std::size_t most_warnings = 8;

using LoggedErrors = std::vector<const LoggedError*>;

std::string evidence_of(const LoggedError& error) {
  constexpr std::size_t longest_lead = 200;
  std::string_view text = trim(error.text);
  const std::size_t at = error.row != nullptr ? match_position(error.row->match, text) : 0;
  if (at <= longest_lead) return shortened(printable(text), longest_evidence);
  text.remove_prefix(whole_characters(text, at - longest_lead / 2).size());
  return shortened("..." + printable(text), longest_evidence);
}

bool follows_from(const LoggedError& effect, const LoggedError& cause, const Signatures& signatures) {
  const auto lists_cause = [&](const ProblemText& text) {
    return std::ranges::count(text.follows, cause.row->kind) > 0;
  };
  const auto kind = signatures.kinds.find(effect.row->kind);
  return lists_cause(effect.row->text) || (kind != signatures.kinds.end() && lists_cause(kind->second));
}

/// Sorts the open errors by weight. Among equals, an exception comes before a logged line, and then the earliest comes
/// first. If the first error `follows` from another, that one is moved in front of it.
LoggedErrors ranked(const ErrorTracker::Result& found, const Signatures& signatures) {
  LoggedErrors open;
  for (const LoggedError& each : found.open) {
    if (each.row != nullptr) open.push_back(&each);
  }
  const auto was_raised = [&](const LoggedError* error) {
    return std::ranges::any_of(found.open, [&](const LoggedError& each) {
      return each.is_raised && each.weight == Weight::cause && each.row != nullptr &&
             each.row->kind == error->row->kind;
    });
  };
  std::ranges::stable_sort(open, std::greater(), [&](const LoggedError* each) {
    return std::tuple(!each->is_handled, each->weight, each->row->lasts, was_raised(each));
  });
  LoggedErrors roots = open;
  while (!open.empty()) {
    std::erase_if(roots, [&](const LoggedError* each) { return each->row->kind == open.front()->row->kind; });
    const auto root = std::ranges::find_if(
        roots, [&](const LoggedError* each) { return follows_from(*open.front(), *each, signatures); });
    if (root == roots.end()) break;
    open.insert(open.begin(), *root);
  }
  return open;
}

/// The fatal error may have fewer sizes than a warning before it, so the sizes of both are combined.
OomArithmetic arithmetic_of(const LoggedError& error, const LoggedErrors& all, const Signatures& signatures) {
  std::string message = error.figures;
  if (OomArithmetic own = oom_arithmetic(message, signatures.figures); own.requested && own.kind != full_card_kind)
    return own;
  for (const LoggedError* const other : all) {
    if (other != &error && !other->is_handled && other->row != error.row) message.append("\n").append(other->figures);
  }
  OomArithmetic joint = oom_arithmetic(message, signatures.figures);
  if (const auto requested = size_requested(error.figures, signatures.figures);
      requested && joint.requested && std::abs(*requested / *joint.requested - 1) > 0.01)
    return oom_arithmetic(error.figures, signatures.figures);
  return joint;
}

Problem problem_of(const LoggedError& error, const LoggedErrors& all, const Signatures& signatures) {
  const Signature& row = *error.row;
  OomArithmetic sums{.kind = row.kind};
  if (row.kind == full_card_kind) sums = arithmetic_of(error, all, signatures);
  if (error.known_cause) sums.kind = problem_kind_of(*error.known_cause);
  if (row.kind != full_card_kind && contains(row.kind, "oom"))
    sums.requested = size_requested(error.text, signatures.figures);
  Problem problem = problem_of_kind(sums.kind, signatures);
  problem.line = error.line;
  problem.evidence = evidence_of(error);
  problem.requested = sums.requested;
  problem.arithmetic = sums.arithmetic;
  if (sums.kind == row.kind && !row.text.summary.empty()) problem.summary = row.text.summary;
  if (sums.kind == row.kind && !row.text.advice.empty()) problem.advice = row.text.advice;
  if (error.known_cause == GpuOomCause::leak) {
    problem.history =
        "A leak: oomcast saw the job's GPU memory grow, so a smaller batch or more memory only delays it.";
    problem.advice = "Fix the leak. `oomcast report` shows what is known about its cause.";
  } else if (error.known_cause == GpuOomCause::excess_data) {
    problem.history = "The job kept more than fits: oomcast saw it load or collect data on the GPU.";
    problem.advice = "Keep less of the data, or keep it in host memory. `oomcast report` shows how much the job needs.";
  }
  return problem;
}

/// The failure that matches no signature, unless `root` is certain to be the cause anyway.
std::optional<Problem> unexplained_in(const ErrorTracker::Result& found, const LoggedError* root) {
  const auto exception = std::ranges::find_if(
      found.open, [](const LoggedError& each) { return each.row == nullptr && each.weight > Weight::warning; });
  const LoggedError* failure = exception != found.open.end() ? &*exception : nullptr;
  if (failure == nullptr && found.last_failure && root == nullptr) failure = &*found.last_failure;
  const bool is_in_doubt =
      root == nullptr || root->weight == Weight::warning ||
      (failure != nullptr && failure->order < root->order && (root->weight < Weight::cause || root->names_exception));
  if (failure == nullptr || !is_in_doubt) return std::nullopt;
  return Problem{
      .summary = "This failure matches no known error.", .line = failure->line, .evidence = evidence_of(*failure)};
}

/// One problem for each kind that the job did not recover from, with the root cause first.
Explanation explanation_from(const ErrorTracker::Result& found, const Signatures& signatures) {
  Explanation explanation;
  const LoggedErrors open = ranked(found, signatures);
  std::vector<std::string_view> listed;
  LoggedErrors warnings;
  for (const LoggedError* const each : open) {
    const bool is_first_of_kind = std::ranges::count(listed, each->row->kind) == 0;
    const bool is_warning = each != open.front() && (each->is_handled || each->weight == Weight::warning);
    if (is_first_of_kind && !is_warning) {
      explanation.problems.push_back(problem_of(*each, open, signatures));
      listed.push_back(each->row->kind);
    } else if (is_warning && each->line != open.front()->line) {
      warnings.push_back(each);
    }
  }
  for (const LoggedError& each : found.passed) {
    if (each.row != nullptr && std::ranges::count(open, &each) == 0) warnings.push_back(&each);
  }
  std::ranges::sort(warnings, {}, &LoggedError::order);
  for (const LoggedError* const each : std::span(warnings).last(std::min(warnings.size(), most_warnings)))
    explanation.warnings.push_back(problem_of(*each, {}, signatures));
  explanation.unexplained = unexplained_in(found, open.empty() ? nullptr : open.front());
  return explanation;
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
        "Unknown. If the job ran for a long time, it may have a leak, and then a smaller load only delays the failure. "
        "`oomcast run` detects leaks and names the line.";
  }
  return problem;
}

Explanation Explainer::explain(logs::Input log, bool has_failed, std::optional<GpuOom> event) {
  logs::require_text(log);
  logs::LineReader lines(std::move(log), longest_line_in_mib);
  ErrorTracker tracker(classifier_, masker_);
  OwnLines own_lines;
  std::string buffer;
  while (const auto line = lines.next()) {
    const std::string_view text = plain_text(line->text, buffer);
    if (text.empty()) continue;
    if (own_lines.is_own(text)) {
      if (const auto remarked = parse_event_suffix(text)) tracker.take(*remarked);
      continue;
    }
    if (!is_folded(text)) {
      tracker.take(text, line->lf_number);
      continue;
    }
    for (const std::string& part : unfolded(text)) tracker.take(part, line->lf_number);
  }
  if (event) tracker.take(*event);
  return explanation_from(tracker.finish(has_failed), signatures_);
}

}  // namespace oomcast::explain
