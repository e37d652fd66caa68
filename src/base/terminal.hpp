#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"

namespace oomcast {

enum class Tone : std::uint8_t { plain, good, warning, bad };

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

}  // namespace oomcast

template <>
inline constexpr auto oomcast::names<oomcast::Tone> = name_list("plain", "good", "warning", "bad");

namespace oomcast {

// Lines of a report that have a short label on the left.

std::string row(std::string_view label, std::string_view text);

/// `text` after `label`, broken into lines that all start in the same column.
std::string labelled(std::string_view label, std::string_view text);

// Text measured in a terminal's columns, where a Chinese character takes two.

int columns_of(std::string_view text);

/// As much of `text` as fits, with `?` for what the terminal cannot show.
std::string cut(std::string_view text, int columns, bool has_unicode);

/// Exactly so wide: padded on the right, or cut with a `~` as the sign.
std::string cell(std::string_view text, int columns, bool has_unicode);

/// Broken at spaces, and within a word that is too long. No lines for no text.
std::vector<std::string> wrapped(std::string_view text, int columns);

}  // namespace oomcast
