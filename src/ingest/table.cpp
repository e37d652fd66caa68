#include "ingest/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace oomcast::ingest {
namespace {

constexpr std::int64_t most_title_lines = 100;
constexpr std::string_view delimiters = ",;\t| ";

bool all_empty(std::span<const std::string_view> cells) { return std::ranges::all_of(cells, &std::string_view::empty); }

}  // namespace

Table::Table(const std::filesystem::path& path, std::span<const std::string_view> marks, std::string_view columns)
    : lines_(path), marks_(marks) {
  if (columns.empty()) {
    find_header();
  } else if (!adopt_header(columns)) {
    throw UserError(fmt::format("--columns {} names no memory usage; one column must be memory.used or used_bytes",
                                excerpt(columns)));
  }
}

void Table::find_header() {
  std::string first;
  while (const auto line = lines_.next()) {
    if (adopt_header(*line)) return;
    if (first.empty()) first = trim(*line);
    if (lines_.line_number() >= most_title_lines) break;
  }
  const std::string& name = lines_.name();
  if (first.empty()) throw UserError(fmt::format("{} is empty; give a log with a header and samples", name));
  if (first.find("utilization.memory") != std::string::npos) {
    throw UserError(
        fmt::format("{} has no memory.used column (utilization.memory is bandwidth, not usage); "
                    "log with: nvidia-smi --query-gpu=timestamp,index,memory.used,memory.total --format=csv -l 1",
                    name));
  }
  throw UserError(
      fmt::format("{} begins with {} and has no header with used_bytes or memory.used; if it is a CSV without a "
                  "header, name its columns, for example --columns timestamp,memory.used",
                  name, excerpt(first)));
}

bool Table::adopt_header(std::string_view line) {
  Cells cells;
  if (line.starts_with('#')) line.remove_prefix(1);
  for (const char delimiter : delimiters) {
    split_cells(line, delimiter, cells);
    std::vector<Column> columns;
    for (const std::string_view cell : cells) {
      const std::size_t bracket = std::min(cell.size(), cell.find('['));
      std::string_view unit = cell.substr(bracket);
      columns.push_back({lowercase(trim(cell.substr(0, bracket))), std::string(next_word(unit, "[]"))});
    }
    while (!columns.empty() && columns.back().name.empty()) columns.pop_back();
    const bool marked =
        std::ranges::any_of(columns, [&](const Column& c) { return std::ranges::count(marks_, c.name) > 0; });
    // Between blanks, the words of a title would pass for names.
    if (!marked || (delimiter == ' ' && columns.size() > 2)) continue;
    columns_ = std::move(columns);
    delimiter_ = delimiter;
    ++header_count_;
    return true;
  }
  return false;
}

bool Table::next_row() {
  while (const auto line = lines_.next()) {
    // Every mark has a `u` or a `U`, and few rows of numbers do.
    const bool may_be_header = line->find('u') != std::string_view::npos || line->find('U') != std::string_view::npos;
    if (line->starts_with('#') ||
        (may_be_header && lowercase(*line).find("used") != std::string::npos && adopt_header(*line)))
      continue;
    split_cells(*line, delimiter_, cells_);
    if (all_empty(cells_)) continue;
    if (cells_.size() < columns_.size() || !all_empty(std::span(cells_).subspan(columns_.size())) || was_cut_short()) {
      skip_row();
      continue;
    }
    last_cell_size_ = cells_.back().size();
    return true;
  }
  return false;
}

/// A logger that is killed leaves part of a number at the end, which would pass for a small one.
bool Table::was_cut_short() const { return lines_.unterminated() && cells_.back().size() < last_cell_size_; }

std::optional<std::size_t> Table::column(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end()) return std::nullopt;
  return found - columns_.begin();
}

void Table::skip_row() {
  if (skipped_rows_++ == 0) first_skipped_line_ = lines_.line_number();
}

UserError Table::error(std::string_view what) const {
  return UserError(fmt::format("{} line {}: {}", lines_.name(), lines_.line_number(), what));
}

std::optional<std::string> Table::skipped() const {
  if (skipped_rows_ == 0) return std::nullopt;
  return fmt::format("skipped {} {} no value or the wrong number of cells, first at line {}", skipped_rows_,
                     skipped_rows_ == 1 ? "row that has" : "rows that have", first_skipped_line_);
}

}  // namespace oomcast::ingest
