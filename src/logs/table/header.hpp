// Finds the header of a table among its title, comments and rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logs/columns/plan.hpp"
#include "logs/table/rows.hpp"

namespace oomcast::logs {

struct Header {
  char delimiter = ',';
  std::vector<Column> columns;

  /// Splits a row. Returns false if the row does not have one cell for each column.
  bool split(std::string_view row, Cells& cells) const;
};

/// Reads the next line as a new header, if it names memory and the rows after it fit it. `delimiter` is the one that
/// the earlier rows used. Drops no row.
std::optional<Header> header_ahead(RowReader& rows, char delimiter);

struct FirstHeader {
  Header header;
  std::size_t lines = 0;  ///< The lines of the title and the header. 0 if the user gave the header.
};

/// Finds the header below any title, unless `columns` gives it. Drops no row. Throws `UserError` if there
/// is no header.
FirstHeader first_header(RowReader& rows, std::string_view columns, const Remarks& remarks);

/// The first rows under a header, which show what its columns hold.
struct FirstRows {
  std::vector<std::vector<std::string>> rows;
  std::vector<bool> follows_break;  ///< By row: whether the line before it was not a row, such as a header.

  FirstRows(const Header& header, RowReader& source);

  /// The cells of a column that have a value.
  [[nodiscard]] std::vector<std::string_view> cells_of(std::size_t column) const;
};

}  // namespace oomcast::logs
