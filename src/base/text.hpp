// Small string helpers that the standard library lacks.
#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace oomcast {

inline constexpr std::string_view whitespace = " \t\r\n";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

constexpr std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lowercase(std::string_view text);

/// What follows the last slash.
inline std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Removes the next non-empty piece between `separators` from `text`, and returns it. Empty if no piece is left.
std::string_view next_word(std::string_view& text, std::string_view separators = whitespace);

/// All the non-empty pieces between any of `separators`.
std::vector<std::string_view> words(std::string_view text, std::string_view separators = whitespace);

/// Replaces control characters and broken UTF-8 with `?`, so that outside text is safe in a terminal and in JSON.
std::string printable(std::string_view text);

/// `text` with every `from` replaced by `to`.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// The longest prefix of UTF-8 `text` that fits in `most_bytes` and splits no character.
std::string_view whole_characters(std::string_view text, std::size_t most_bytes);

/// Like `whole_characters`, but the result ends in `...` if anything was cut.
std::string shortened(std::string_view text, std::size_t most_bytes);

/// Percent-encoding for one component of a URL. Both functions stop at a NUL byte in `text`.
std::string percent_encoded(std::string_view text);
std::string percent_decoded(std::string_view text);

/// `text` in quotes for an error message: masked, printable and shortened. A URL is cut after its scheme, because a
/// webhook's URL is a secret.
std::string excerpt(std::string_view text);

/// Parses all of `text` as a finite number.
template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.begin(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  if constexpr (std::is_floating_point_v<Number>) {
    if (!std::isfinite(value)) return std::nullopt;
  }
  return value;
}

}  // namespace oomcast
