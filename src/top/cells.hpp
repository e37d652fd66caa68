// Text measured in a terminal's columns, where a Chinese character takes two.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oomcast::top {

int columns_of(std::string_view text);

/// As much of `text` as fits, with `?` for what the terminal cannot show.
std::string cut(std::string_view text, int columns, bool has_unicode);

/// Exactly so wide: padded on the right, or cut with a `~` as the sign.
std::string cell(std::string_view text, int columns, bool has_unicode);

/// Broken at spaces, and within a word that is too long. No lines for no text.
std::vector<std::string> wrapped(std::string_view text, int columns);

}  // namespace oomcast::top
