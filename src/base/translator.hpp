#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>

#include "base/names.hpp"
#include "base/units.hpp"

namespace oomcast {

enum class Language : std::uint8_t { en, zh };
template <>
inline constexpr auto names<Language> = name_list("en", "zh");

/// Picks the words of one language. Both stand side by side in the code, so that neither is forgotten in a change.
struct Translator {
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
