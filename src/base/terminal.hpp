// Text for a terminal: colours, and measuring, cutting and wrapping by columns. A Chinese character takes two columns.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"

namespace oomcast {

enum class Tone : std::uint8_t { plain, good, warning, bad };
template <>
inline constexpr auto names<Tone> = name_list("plain", "good", "warning", "bad");

/// Whether text may contain terminal escape codes, and characters beyond ASCII.
class Style {
 public:
  /// Plain ASCII text.
  Style() = default;

  /// Allows escape codes only on a terminal that understands them, and never if `NO_COLOR` is set.
  static Style of(int descriptor);

  [[nodiscard]] bool has_codes() const { return has_codes_; }
  [[nodiscard]] bool has_unicode() const { return has_unicode_; }
  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;

 private:
  bool has_codes_ = false;
  bool has_unicode_ = false;
};

/// How many columns `text` takes. The codes that `Style::paint` adds take none.
int columns_of(std::string_view text);

/// As much of `text` as fits, with `?` for each character that the terminal cannot show.
std::string cut(std::string_view text, int columns, bool has_unicode);

/// Exactly `columns` wide. Shorter text is padded on the right; longer text is cut, and ends in `~`.
std::string cell(std::string_view text, int columns, bool has_unicode);

/// What to do with a word that is wider than a line.
enum class LongWords : std::uint8_t { split, keep_whole };

/// Removes the first line of at most `columns` from `text`, and returns it. The line ends at a space if there is one,
/// and keeps its indentation and its colours.
std::string_view take_line(std::string_view& text, int columns, LongWords long_words = LongWords::split);

/// All the lines of `text`, made printable. Empty text has no lines.
std::vector<std::string> wrapped(std::string_view text, int columns);

/// One line of a report, with a short label on the left.
std::string row(std::string_view label, std::string_view text);

/// Like `row`, but wraps the text. Long words stay whole, so that a path or a URL can be copied.
std::string labelled(std::string_view label, std::string_view text);

}  // namespace oomcast
