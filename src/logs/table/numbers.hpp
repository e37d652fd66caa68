#pragma once

#include <optional>
#include <vector>

#include "logs/table/excerpt.hpp"
#include "logs/values/amounts.hpp"

namespace oomcast::logs {

/// Reads the numbers of a table, by the decimal mark that its other cells show.
class Numbers {
 public:
  Numbers(const Header& header, const Excerpt& excerpt, Feed& feed);

  /// Throws `UserError` if the cell can be read in two ways, and nothing says which is right.
  [[nodiscard]] std::optional<Amount> read(std::size_t column, std::string_view cell, std::int64_t line) const;

 private:
  const Remarks* remarks_;
  std::vector<std::optional<char>> marks_;
  bool is_point_in_doubt_;  ///< Semicolons are the delimiter where the comma is the decimal mark.
};

/// Gives columns the unit that their cells carry, and takes the role of a number from those that hold none.
void learn_units(std::vector<Column>& columns, const Excerpt& excerpt);

}  // namespace oomcast::logs
