// Finding the header of a table among its title, comments and rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logs/columns/panel.hpp"
#include "logs/table/rows.hpp"

namespace oomcast::logs {

struct Header {
  char delimiter = ',';
  std::vector<Column> columns;

  /// Splits a row. Returns false if it has not a cell for each column.
  bool split(std::string_view row, Cells& cells) const;
};

/// The header that the next line is, if it names memory and the rows after it bear it out. `delimiter` is that of the
/// rows before it. Takes nothing off `rows`.
std::optional<Header> header_ahead(Rows& rows, char delimiter);

struct FirstHeader {
  Header header;
  std::size_t lines = 0;  ///< Of the title and the header itself. None if the header is `columns`.
};

/// Finds the header below any title, unless `columns` gives it. Takes nothing off `rows`. Throws `UserError` if there
/// is none.
FirstHeader first_header(Rows& rows, std::string_view columns, const Remarks& remarks);

}  // namespace oomcast::logs
