// Values that a RapidCheck property draws as it runs.
#pragma once

#include <rapidcheck.h>

#include <string>
#include <vector>

namespace oomcast::test {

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
