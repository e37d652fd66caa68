// Finds secrets by the names and the syntax around them, and by their shapes.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace oomcast::masking {

enum class Syntax : std::uint8_t {
  text,
  code,  ///< Only what is in a string or a comment can be a secret.
};

/// Encloses each argument when a command is joined into one line. No argument can contain this character.
inline constexpr char argument_quote = '\0';

/// The parts of `text` that a name, a position or a shape marks as secrets. They may overlap.
std::vector<std::string_view> find_secrets(std::string_view text, Syntax syntax);

}  // namespace oomcast::masking
