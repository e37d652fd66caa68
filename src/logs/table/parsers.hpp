// Parses the numbers and the times in the cells of a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logs/table/header.hpp"
#include "logs/values/amounts.hpp"
#include "logs/values/timestamps.hpp"

namespace oomcast::logs {

/// Reads the numbers of a table, with the decimal mark that its first rows show.
class NumberParser {
 public:
  NumberParser(const Header& header, const FirstRows& first_rows, SampleSink& sink);

  /// Throws `UserError` if the cell can be read in two ways, and nothing says which is right.
  [[nodiscard]] std::optional<Amount> read(std::size_t column, std::string_view cell, std::int64_t line) const;

 private:
  const Remarks* remarks_;
  std::vector<std::optional<char>> marks_;
  bool is_point_ambiguous_;  ///< Semicolons are the delimiter where the comma is the decimal mark.
};

/// Gives each column the unit that its cells carry, and marks an unknown column without numbers as unrelated.
void learn_units(std::vector<Column>& columns, const FirstRows& first_rows);

/// Reads the time of a table's rows: from one column, or from a date and a time of day in two.
class TimeColumn {
 public:
  /// Empty if no column holds times. Throws `UserError` if the column that --time names is not there.
  static std::optional<TimeColumn> find(const std::vector<Column>& columns, const FirstRows& first_rows,
                                        SampleSink& sink);

  /// Empty if the cell holds no time.
  [[nodiscard]] std::optional<Seconds> read(const Cells& cells, const NumberParser& numbers, TimestampReader& clock,
                                            std::int64_t line) const;

  [[nodiscard]] std::size_t column() const { return column_; }
  [[nodiscard]] bool uses(std::size_t column) const { return column == column_ || column == time_of_day_; }

 private:
  explicit TimeColumn(std::size_t column) : column_(column) {}
  void choose_unit(const Column& column, const FirstRows& first_rows, SampleSink& sink);

  std::size_t column_;
  std::optional<std::size_t> time_of_day_;
  Seconds unit_ = 1s;
  bool holds_stamps_ = false;
};

}  // namespace oomcast::logs
