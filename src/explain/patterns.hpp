// Regular expressions, by RE2: the time that they take is linear in the text, whatever a user's pattern or a log holds.
// Case is ignored, and text is bytes.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::explain {

/// Why `pattern` cannot be used, if so.
std::optional<std::string> flaw_in_pattern(const std::string& pattern);

/// What the group named `group` holds at each match in `text`.
std::vector<std::string_view> captures(const std::string& pattern, const std::string& group, std::string_view text);

/// Where `pattern` first matches in `text`, or 0.
std::size_t place_of_match(const std::string& pattern, std::string_view text);

/// Many patterns, tried on a line in one pass.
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
  struct Automaton;
  std::unique_ptr<Automaton> automaton_;
  std::map<std::string, std::size_t> numbers_;
  std::vector<int> matched_;
};

}  // namespace oomcast::explain
