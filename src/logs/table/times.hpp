#pragma once

#include <optional>
#include <string>

#include "logs/stamp_clock.hpp"
#include "logs/table/numbers.hpp"

namespace oomcast::logs {

/// The time of a table's rows: from one column, or from a date and a time of day in two.
class Times {
 public:
  /// Empty if no column holds times. Throws `UserError` if the one that the options name is not there.
  static std::optional<Times> find(const std::vector<Column>& columns, const Excerpt& excerpt, Feed& feed);

  /// Empty if the cell holds no time.
  [[nodiscard]] std::optional<Seconds> read(const Cells& cells, const Numbers& numbers, StampClock& clock,
                                            std::int64_t line) const;

  [[nodiscard]] std::size_t column() const { return column_; }
  [[nodiscard]] bool uses(std::size_t column) const { return column == column_ || column == time_of_day_; }

 private:
  explicit Times(std::size_t column) : column_(column) {}
  void settle_unit(const Column& column, const Excerpt& excerpt, Feed& feed);

  std::size_t column_;
  std::optional<std::size_t> time_of_day_;
  Seconds unit_ = 1s;
  bool holds_stamps_ = false;
};

}  // namespace oomcast::logs
