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

/// Picks the text for one language. Both texts are side by side in the code, so that a change to one reaches the other.
struct Translator {
  Language language = Language::en;

  template <typename... Arguments>
  [[nodiscard]] std::string say(fmt::format_string<Arguments...> english, fmt::format_string<Arguments...> chinese,
                                Arguments&&... arguments) const {
    return fmt::format(language == Language::zh ? chinese : english, std::forward<Arguments>(arguments)...);
  }

  /// Like `format_duration` and `format_range`, with the units in this language.
  [[nodiscard]] std::string duration(Seconds time) const;
  [[nodiscard]] std::string range(Seconds low, Seconds high) const;
};

}  // namespace oomcast
