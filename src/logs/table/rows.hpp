// Splits a table into rows and cells.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "logs/text_file.hpp"

namespace oomcast::logs {

using Cells = std::vector<std::string_view>;

/// Delimiters for text that is lined up in columns.
inline constexpr char any_blanks = ' ';
inline constexpr char wide_blanks = '\v';  ///< Two or more spaces, so that a cell may have several words.

/// Splits `line` into trimmed, unquoted cells. Returns false if it ends within a quoted cell.
bool split_cells(std::string_view line, char delimiter, Cells& cells);

/// Whether a cell says that there is no value: empty, `[N/A]`, `[Not Supported]`, `nan` and the like.
bool is_missing(std::string_view cell);

struct Row {
  std::string text;
  std::int64_t line = 0;
  bool is_cut = false;
};

/// Reads the rows of a table, skipping blank ones, with lookahead. A quoted cell may span lines.
class RowReader {
 public:
  explicit RowReader(Input input) : name_(input.name()), lines_(std::move(input)) {}

  /// The next row for 0, the one after it for 1, and so on. Null past the end of the file or of the lookahead.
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
