#pragma once

#include <optional>

#include "logs/table/subjects.hpp"
#include "logs/table/times.hpp"

namespace oomcast::logs {

/// How to read the rows under one header.
class Layout {
 public:
  /// Learns from the rows that come next. Throws `UserError` if they cannot be read without a guess.
  Layout(const Header& header, Rows& rows, StampClock& clock, Feed& feed, bool has_stamp_lines);

  /// Returns false if the line is none of this table's rows, and may be something else. `why` then says what is wrong
  /// with it, if it has the right number of cells.
  bool feed_row(const Row& row, const RowContext& context, std::string& why);

  [[nodiscard]] char delimiter() const { return header_.delimiter; }

 private:
  Layout(Header header, const Excerpt& excerpt, StampClock& clock, Feed& feed, bool has_stamp_lines);
  [[nodiscard]] std::vector<Seconds> times_in(const Excerpt& excerpt) const;
  bool read_values(std::int64_t line, std::string& why);
  [[nodiscard]] bool is_cut_short(const Row& row);

  Feed* feed_;
  StampClock* clock_;
  Header header_;
  Numbers numbers_;
  std::optional<Times> times_;
  Panel panel_;
  Subjects subjects_;
  Cells cells_;
  Values values_;
  std::size_t last_cell_size_ = 0;  ///< In the row before.
};

}  // namespace oomcast::logs
