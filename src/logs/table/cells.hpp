// The cells of a line of CSV.
#pragma once

#include <string_view>
#include <vector>

namespace oomcast::logs {

using Cells = std::vector<std::string_view>;

/// Delimiters for text that is lined up in columns.
inline constexpr char any_blanks = ' ';
inline constexpr char wide_blanks = '\v';  ///< Two or more, so that a cell may have several words.

/// Splits `line` into trimmed, unquoted cells. Returns false if it ends within a quoted cell.
bool split_cells(std::string_view line, char delimiter, Cells& cells);

/// Whether a cell says that there is no value: empty, `[N/A]`, `[Not Supported]`, `nan` and the like.
bool is_missing(std::string_view cell);

}  // namespace oomcast::logs
