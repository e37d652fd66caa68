#include "doctor/parse/markers.hpp"

#include <vector>

#include "base/text.hpp"
#include "doctor/parse/version.hpp"

namespace oomcast::doctor {
namespace {

/// Takes a bracket, a sign, a name or a string with its quotes. Empty at the end, and at anything else.
std::string_view take_marker_token(std::string_view& text) {
  text = trim(text);
  std::size_t length = 0;
  if (text.find_first_of("()") == 0) {
    length = 1;
  } else if (text.find_first_of("'\"") == 0) {
    length = text.find(text.front(), 1) + 1;
  } else {
    length = text.find_first_not_of(text.find_first_of("<>=!~") == 0 ? "<>=!~" : "abcdefghijklmnopqrstuvwxyz_.");
  }
  const std::string_view token = text.substr(0, length);
  text.remove_prefix(token.size());
  return token;
}

std::optional<std::string> marker_operand(std::string_view token, const MarkerValues& values) {
  if (token.find_first_of("'\"") == 0) return std::string(token.substr(1, token.size() - 2));
  const auto found = values.find(token);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

/// Takes the rest of the comparison that begins with `first`.
std::optional<bool> take_comparison(std::string_view first, std::string_view& text, const MarkerValues& values) {
  const std::string sign(take_marker_token(text));
  if (sign == "not" && take_marker_token(text) != "in") return std::nullopt;
  const auto left = marker_operand(first, values);
  const auto right = marker_operand(take_marker_token(text), values);
  if (!left || !right || sign.empty()) return std::nullopt;
  if (sign == "in" || sign == "not") return (right->find(*left) != std::string::npos) == (sign == "in");
  const auto version = Version::parse(*left);
  const auto range = VersionRange::parse(sign + *right);
  if (version && range) return range->admits(*version);
  if (sign == "==" || sign == "!=") return (left == right) == (sign == "==");
  return std::nullopt;
}

/// What is known so far of the text within one pair of brackets: alternatives, each a list of conditions.
struct MarkerGroup {
  bool earlier_alternative = false;
  bool this_alternative = true;

  [[nodiscard]] bool holds() const { return earlier_alternative || this_alternative; }
};

}  // namespace

std::optional<bool> marker_holds(std::string_view marker, const MarkerValues& values) {
  std::vector<MarkerGroup> open(1);
  while (true) {
    std::string_view token = take_marker_token(marker);
    for (; token == "("; token = take_marker_token(marker)) open.emplace_back();
    const auto holds = take_comparison(token, marker, values);
    if (!holds) return std::nullopt;
    open.back().this_alternative &= *holds;
    for (token = take_marker_token(marker); token == ")" && open.size() > 1; token = take_marker_token(marker)) {
      const bool inner = open.back().holds();
      open.pop_back();
      open.back().this_alternative &= inner;
    }
    if (token.empty() && marker.empty() && open.size() == 1) return open.back().holds();
    if (token != "and" && token != "or") return std::nullopt;
    if (token == "or") open.back() = {.earlier_alternative = open.back().holds()};
  }
}

}  // namespace oomcast::doctor
