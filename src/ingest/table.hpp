#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.hpp"
#include "ingest/cells.hpp"
#include "ingest/line_reader.hpp"

namespace oomcast::ingest {

/// A CSV file with a header, read row by row. It finds the header below any title, and the delimiter from the header,
/// passes over empty rows and comments, follows a header that is repeated or changed, and counts damaged rows.
class Table {
 public:
  /// The header is the first line with a column named one of `marks`. `columns`, if not empty, is the header of a file
  /// that has none. Throws `UserError` if there is no header.
  Table(const std::filesystem::path& path, std::span<const std::string_view> marks, std::string_view columns);

  /// Moves to the next row that has a cell for every column. Returns false at the end of the file.
  bool next_row();

  /// Changes with every header, so that a reader knows when to look its columns up again.
  [[nodiscard]] int header_count() const { return header_count_; }

  /// Names are compared in lower case and without their `[unit]`.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
  [[nodiscard]] std::string_view unit(std::size_t column) const { return columns_.at(column).unit; }
  [[nodiscard]] std::string_view cell(std::size_t column) const { return cells_.at(column); }
  [[nodiscard]] bool decimal_comma() const { return delimiter_ != ','; }

  /// Counts the current row as one without a value.
  void skip_row();

  /// An error about the current row. `what` names the cause and the next step.
  [[nodiscard]] UserError error(std::string_view what) const;

  /// What was skipped, in words.
  [[nodiscard]] std::optional<std::string> skipped() const;

  [[nodiscard]] const LineReader& lines() const { return lines_; }

 private:
  struct Column {
    std::string name;
    std::string unit;
  };

  void find_header();
  bool adopt_header(std::string_view line);
  [[nodiscard]] bool was_cut_short() const;

  LineReader lines_;
  std::span<const std::string_view> marks_;
  std::vector<Column> columns_;
  char delimiter_ = ',';
  int header_count_ = 0;
  Cells cells_;
  std::size_t last_cell_size_ = 0;  ///< In the row before.
  std::int64_t skipped_rows_ = 0;
  std::int64_t first_skipped_line_ = 0;
};

}  // namespace oomcast::ingest
