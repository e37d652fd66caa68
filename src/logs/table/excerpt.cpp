#include "logs/table/excerpt.hpp"

#include <algorithm>

#include "logs/values/amounts.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t most_excerpt_rows = 1024;
constexpr std::size_t most_excerpt_cells = 200'000;

}  // namespace

Excerpt::Excerpt(const Header& header, Rows& source) {
  const std::size_t most =
      std::min(most_excerpt_rows, most_excerpt_cells / std::max<std::size_t>(header.columns.size(), 1));
  Cells cells;
  bool is_after_break = true;
  for (std::size_t i = 0; i < most && source.ahead(i) != nullptr; ++i) {
    const Row& row = *source.ahead(i);
    const bool is_row = !row.text.starts_with('#') && (!row.is_cut || rows.size() < 2) &&
                        header.split(row.text, cells) &&
                        std::ranges::any_of(cells, [](std::string_view cell) { return read_amount(cell).has_value(); });
    if (is_row) {
      rows.emplace_back(cells.begin(), cells.begin() + std::ssize(header.columns));
      follows_break.push_back(is_after_break);
    }
    is_after_break = !is_row;
  }
}

std::vector<std::string_view> Excerpt::cells_of(std::size_t column) const {
  std::vector<std::string_view> cells;
  for (const auto& row : rows) {
    if (!is_missing(row[column])) cells.emplace_back(row[column]);
  }
  return cells;
}

}  // namespace oomcast::logs
