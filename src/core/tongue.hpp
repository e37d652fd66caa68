#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "core/bulletin.hpp"

namespace oomcast {

/// Picks the words of one language. Both stand side by side in the code, so that neither is forgotten in a change.
struct Tongue {
  Language language = Language::en;

  template <typename... Arguments>
  [[nodiscard]] std::string say(fmt::format_string<Arguments...> english, fmt::format_string<Arguments...> chinese,
                                Arguments&&... arguments) const {
    return fmt::format(language == Language::zh ? chinese : english, std::forward<Arguments>(arguments)...);
  }

  /// Like `format_duration` and `format_range`.
  [[nodiscard]] std::string duration(Seconds time) const;
  [[nodiscard]] std::string range(Seconds low, Seconds high) const;
};

}  // namespace oomcast
