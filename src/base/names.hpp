// The names that enumerators have in JSON, recordings and flags. Each enum lists them beside its definition.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

namespace oomcast {

template <typename... Names>
constexpr auto name_list(Names... each) {
  return std::array{std::string_view(each)...};
}

/// Specialise with one name for each enumerator, in order.
template <typename Enum>
inline constexpr auto names = nullptr;

template <typename Enum>
constexpr std::string_view name_of(Enum value) {
  return names<Enum>.at(static_cast<std::size_t>(value));
}

template <typename Enum>
constexpr std::optional<Enum> from_name(std::string_view name) {
  for (std::size_t i = 0; i < names<Enum>.size(); ++i) {
    if (names<Enum>.at(i) == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace oomcast
