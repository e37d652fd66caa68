#include "explain/patterns.hpp"

#include "explain/pattern_options.hpp"

namespace oomcast::explain {

std::optional<std::string> flaw_in_pattern(const std::string& pattern) {
  const RE2 compiled(pattern, pattern_options());
  if (!compiled.ok()) return "is not valid (" + compiled.error().substr(0, 120) + "); see RE2's syntax";
  if (RE2::PartialMatch("", compiled)) return "matches an empty line; make it ask for some text";
  return std::nullopt;
}

std::vector<std::string_view> captures(const std::string& pattern, const std::string& group, std::string_view text) {
  const RE2 compiled(pattern, pattern_options());
  std::vector<std::string_view> found;
  const auto number = compiled.NamedCapturingGroups().find(group);
  if (number == compiled.NamedCapturingGroups().end()) return found;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(number->second) + 1);
  for (std::size_t from = 0; from < text.size() && compiled.Match(piece_of(text), from, text.size(), RE2::UNANCHORED,
                                                                  groups.data(), number->second + 1);) {
    found.emplace_back(groups.back().data(), groups.back().size());
    from =
        static_cast<std::size_t>(groups.front().data() - text.data()) + std::max<std::size_t>(groups.front().size(), 1);
  }
  return found;
}

std::size_t place_of_match(const std::string& pattern, std::string_view text) {
  re2::StringPiece found;
  const bool matches =
      RE2(pattern, pattern_options()).Match(piece_of(text), 0, text.size(), RE2::UNANCHORED, &found, 1);
  return matches ? static_cast<std::size_t>(found.data() - text.data()) : 0;
}

}  // namespace oomcast::explain
