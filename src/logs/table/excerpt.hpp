#pragma once

#include <string>
#include <vector>

#include "logs/table/header.hpp"

namespace oomcast::logs {

/// The first rows under a header, from which its columns' habits are learnt.
struct Excerpt {
  std::vector<std::vector<std::string>> rows;
  std::vector<bool> follows_break;  ///< By row: whether the line before it was something else, such as a header.

  Excerpt(const Header& header, Rows& source);

  /// The cells of a column that have a value.
  [[nodiscard]] std::vector<std::string_view> cells_of(std::size_t column) const;
};

}  // namespace oomcast::logs
