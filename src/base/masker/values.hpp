// Where a quoted string or a bare value ends, in text of no known language.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.hpp"

namespace oomcast::masking {

enum class Syntax : std::uint8_t {
  text,
  code,  ///< Only what is in a string or a comment can be a secret.
};

/// Stands on both sides of each argument of a command, since no argument can hold it.
inline constexpr char argument_quote = '\0';

constexpr bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }

/// The name that `text` begins with. It may be empty.
std::string_view leading_name(std::string_view text);

std::string_view without_leading(std::string_view text, std::string_view characters);

struct Value {
  std::string_view text;  ///< Without its quotes.
  std::string_view rest;  ///< What follows it.
  bool is_quoted = false;
  bool is_argument = false;
};

/// The string that `text` begins with, in any of Python's quotes or in JSON's escaped ones. One that is not closed ends
/// with its line.
std::optional<Value> read_quoted(std::string_view text, Syntax syntax);

/// The value without quotes that `text` begins with. A sign such as `&` or `;` is part of it, unless another setting
/// follows.
Value read_bare(std::string_view text);

/// Either of those. Empty if `text` is code that begins with no string.
std::optional<Value> read_value(std::string_view text, Syntax syntax);

}  // namespace oomcast::masking
