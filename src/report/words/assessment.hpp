// An assessment answers a user's first four questions: is memory leaking, when does it run out, why, and what to do.
// Pages, Markdown and `top` all show the same assessment, so they cannot disagree.
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::report {

/// The answer to one question: a few words, and a line of detail. Both are empty if the question does not apply.
struct AssessmentItem {
  std::string brief;
  std::string detail;

  friend bool operator==(const AssessmentItem&, const AssessmentItem&) = default;
};

/// `brief` and `detail` as one text.
std::string sentence_of(const AssessmentItem& item, Translator translator = {});

/// In all of its text, code is between backticks.
struct Assessment {
  Tone tone = Tone::plain;
  AssessmentItem verdict;
  AssessmentItem when;
  AssessmentItem why;
  std::vector<std::string> actions;

  friend bool operator==(const Assessment&, const Assessment&) = default;
};

Assessment assess(const Report& report, Translator translator = {});

/// The resource that the assessment is about. Null if the report has no resource.
const Resource* main_resource(const Report& report);

/// The fastest growing finding about `resource`, or about the same GPU. Null if there is none.
const Finding* main_finding(const Report& report, const Resource& resource);

/// The root cause of the job's failure, or else the error that no signature recognised. Null if there is neither.
const Problem* root_problem(const Explanation& explanation);

}  // namespace oomcast::report
