#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::explain {

/// Many patterns, tried on a line at once.
///
/// One automaton for them all would have more states than memory holds, and on prose it would spend its time making
/// them. So the automaton looks for the words that each pattern needs, and only patterns that have theirs are tried.
class PatternSet {
 public:
  PatternSet();
  PatternSet(const PatternSet&) = delete;
  PatternSet& operator=(const PatternSet&) = delete;
  ~PatternSet();

  /// The pattern's number. The same pattern has the same, and the empty one never matches.
  std::size_t add(const std::string& pattern);

  /// After the last `add`. Throws `UserError` if they are too many.
  void compile();

  /// The numbers of those that match, in no order. Valid until the next call.
  const std::vector<int>& match(std::string_view line);

  [[nodiscard]] std::size_t size() const { return numbers_.size(); }

 private:
  struct Engine;

  const std::vector<int>& candidates_for_words();

  std::unique_ptr<Engine> engine_;
  std::map<std::string, std::size_t> numbers_;
  int word_count_ = 0;
  std::vector<int> wordless_;  ///< Patterns that need no word. They are in the automaton themselves, after the words.
  std::map<std::vector<int>, std::vector<int>> candidates_;  ///< By words found, which most lines share with others.
  std::vector<int> words_;
  std::vector<int> matched_;
};

}  // namespace oomcast::explain
