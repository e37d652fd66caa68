#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "logs/table/cells.hpp"
#include "logs/text_file.hpp"

namespace oomcast::logs {

struct Row {
  std::string text;
  std::int64_t line = 0;
  bool is_cut = false;
};

/// The lines of a table that are not blank, with a view of those to come. A quoted cell may span lines.
class Rows {
 public:
  explicit Rows(Input input) : name_(input.name()), lines_(std::move(input)) {}

  /// The row that many after the next. Null past the end, or past what is worth holding in memory.
  const Row* ahead(std::size_t count);

  void drop(std::size_t count);

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool read_row();
  void join_quoted(Row& row);
  void unquote_whole(std::string& text);

  std::string name_;
  LineReader lines_;
  std::deque<Row> ahead_;
  std::deque<Row> put_back_;  ///< Lines that were read to close a quote, and did not.
  std::string spare_;         ///< The memory of a dropped row, for the next.
  std::size_t bytes_ahead_ = 0;
  bool are_quoted_whole_ = false;
};

}  // namespace oomcast::logs
