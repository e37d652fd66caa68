// What people want to know first: is it leaking, when does it run out, why, and what do I do.
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::report {

/// A few words, and a line that goes with them. Both are empty where there is nothing to say.
struct Reply {
  std::string brief;
  std::string detail;

  friend bool operator==(const Reply&, const Reply&) = default;
};

/// Both parts as one text.
std::string sentence_of(const Reply& reply, Translator translator = {});

struct Answer {
  Tone tone = Tone::plain;
  Reply verdict;
  Reply when;
  Reply why;
  std::vector<std::string> actions;  ///< Code stands between backticks.

  friend bool operator==(const Answer&, const Answer&) = default;
};

Answer answer_for(const Report& report, Translator translator = {});

/// The resource that the answer speaks of. Null if there is none.
const Resource* resource_in_question(const Report& report);

/// The fastest growing about `resource`, or about the same GPU. Null if there is none.
const Finding* main_finding(const Report& report, const Resource& resource);

}  // namespace oomcast::report
