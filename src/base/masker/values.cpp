#include "base/masker/values.hpp"

#include <algorithm>

#include "base/names.hpp"

namespace oomcast::masking {
namespace {

constexpr auto quotes = name_list(R"(""")", "'''", R"(\")", R"(\')", "\"", "'");

bool has_alphanumeric_at(std::string_view text, std::size_t at) {
  return at < text.size() && is_alphanumeric(text[at]);
}

/// Whether the first character of `text` ends a bare value. `depth` counts the brackets that the value has opened.
bool ends_bare_value(std::string_view text, int depth) {
  const std::string_view sign = text.substr(0, 1);
  const std::string_view after = text.substr(1);
  if (contains(whitespace, sign) || text.front() == argument_quote) return true;
  if (sign == "\\") return after.starts_with('"') || after.starts_with('\'');
  if (contains("\"'`", sign) || (contains(")]}", sign) && depth == 0)) return !has_alphanumeric_at(after, 0);
  if (!contains("&;,|", sign) || depth > 0) return false;
  const std::string_view name = leading_name(after);
  if (name.empty()) return after.empty() || contains(" \t\r\n&|\"'", after.substr(0, 1));
  return after.substr(name.size()).starts_with('=');
}

}  // namespace

std::string_view leading_name(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_name_character)};
}

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.size(), text.find_first_not_of(characters)));
}

std::optional<Value> read_quoted(std::string_view text, Syntax syntax) {
  if (text.starts_with(argument_quote)) {
    const std::string_view argument = text.substr(1, text.find(argument_quote, 1) - 1);
    return Value{argument, text.substr(std::min(text.size(), argument.size() + 2)), true, true};
  }
  const std::size_t prefix = std::min(text.substr(0, 3).find_first_not_of("bfruBFRU"), text.size());
  text.remove_prefix(prefix);
  const auto* const quote = std::ranges::find_if(quotes, [&](std::string_view each) { return text.starts_with(each); });
  if (quote == quotes.end()) return std::nullopt;
  text.remove_prefix(quote->size());
  std::size_t at = 0;
  for (; at < text.size() && (text[at] != '\n' || quote->size() == 3); ++at) {
    // In a sentence, a quote before a letter is an apostrophe.
    if (text.substr(at).starts_with(*quote) &&
        (syntax == Syntax::code || !has_alphanumeric_at(text, at + quote->size())))
      return Value{text.substr(0, at), text.substr(at + quote->size()), true};
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
  }
  return Value{text.substr(0, at), text.substr(at), true};
}

Value read_bare(std::string_view text) {
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && !ends_bare_value(text.substr(at), depth); ++at) {
    if (contains("([{", text.substr(at, 1))) ++depth;
    if (contains(")]}", text.substr(at, 1)) && depth > 0) --depth;
  }
  return {text.substr(0, at), text.substr(at)};
}

std::optional<Value> read_value(std::string_view text, Syntax syntax) {
  if (const auto quoted = read_quoted(text, syntax)) return quoted;
  return syntax == Syntax::code ? std::nullopt : std::optional(read_bare(text));
}

}  // namespace oomcast::masking
