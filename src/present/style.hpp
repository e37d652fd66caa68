#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/forecast.hpp"

namespace oomcast::present {

enum class Tone : std::uint8_t { plain, good, warning, bad };

Tone tone_of(Level level);

/// Whether text may carry terminal codes, and characters beyond ASCII.
class Style {
 public:
  /// Plain text.
  Style() = default;

  /// Codes go only to a terminal that understands them, and never if `NO_COLOR` is set.
  static Style of(int descriptor);

  [[nodiscard]] bool has_codes() const { return has_codes_; }
  [[nodiscard]] bool has_unicode() const { return has_unicode_; }
  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;

 private:
  bool has_codes_ = false;
  bool has_unicode_ = false;
};

}  // namespace oomcast::present

template <>
inline constexpr auto oomcast::names<oomcast::present::Tone> = name_list("plain", "good", "warning", "bad");
