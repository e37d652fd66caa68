#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>
#include <string>
#include <vector>

namespace oomcast::test {

/// Tries `property` on the same cases in every run. `--gtest_random_seed=N` picks others.
template <typename Property>
testing::AssertionResult always(Property property) {
  const rc::detail::TestParams parameters{.seed = static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed)),
                                          .maxSuccess = 300};
  const auto result = rc::detail::checkTestable(std::move(property), rc::detail::TestMetadata(), parameters);
  if (result.template is<rc::detail::SuccessResult>()) return testing::AssertionSuccess();
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  return testing::AssertionFailure() << message.str();
}

// These draw a value within a property.

inline int any_below(int end) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end)); }

inline std::string any_of(const std::vector<std::string>& choices) { return *rc::gen::elementOf(choices); }

inline std::string any_word(const std::string& letters = "abcdefghijklmnopqrstuvwxyz") {
  return *rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(letters)));
}

/// A few of `pieces` in a row, which gets further into a parser than random bytes do.
inline std::string any_jumble(const std::vector<std::string>& pieces) {
  std::string text;
  for (int left = any_below(12); left > 0; --left) text += any_of(pieces);
  return text;
}

}  // namespace oomcast::test
