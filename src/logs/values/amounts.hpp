// Numbers as people in different countries write them.
#pragma once

#include <optional>
#include <string_view>

namespace oomcast::logs {

/// A number and what follows it, such as `MiB` or `%`.
struct Amount {
  double number = 0;
  std::string_view unit;
  /// The decimal mark, if the cell proves which it is: `1,5` and `1.234.567` both prove that it is the comma.
  std::optional<char> shown_mark;
  /// The separator of a cell like `1,234` or `1.234`, which can be read in two ways. The caller's mark decided.
  std::optional<char> ambiguous_mark;
};

/// Accepts exponents, and digits grouped by commas, points, spaces, apostrophes or underscores.
std::optional<Amount> read_amount(std::string_view cell, char decimal_mark = '.');

}  // namespace oomcast::logs
