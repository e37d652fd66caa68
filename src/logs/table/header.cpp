#include "logs/table/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "logs/values/amounts.hpp"
#include "logs/values/timestamps.hpp"

namespace oomcast::logs {
namespace {

/// A job may print its settings above the table. A file with no header this far down has none.
constexpr std::size_t most_title_lines = 200;
/// A header and its first row may have a row of units and a few damaged ones between them.
constexpr std::size_t most_lines_to_first_row = 8;
constexpr std::array delimiters{',', ';', '\t', '|', wide_blanks, any_blanks};

bool is_value(std::string_view cell) { return read_amount(cell) || parse_timestamp(cell); }

std::string_view without_hash(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of("# "), line.size()));
}

void drop_empty_tail(Cells& cells) {
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

bool names_memory(const Header& header) {
  return std::ranges::any_of(header.columns, [](const Column& column) {
    return column.meaning.role == Role::usage || column.meaning.role == Role::bandwidth;
  });
}

/// Whether every usage column is named by a bare `MB` or the like, as in the row of units below a header.
bool names_only_units(const Header& header) {
  return std::ranges::all_of(header.columns, [](const Column& column) {
    std::string_view name = column.name;
    return column.meaning.role != Role::usage || unit_named(next_word(name, "[]()"));
  });
}

Header header_of(const Cells& names, char delimiter) {
  Header header{delimiter};
  for (const std::string_view name : names) header.columns.push_back({std::string(name), meaning_of(name)});
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  const bool is_from_smi = std::ranges::any_of(
      header.columns, [](const Column& column) { return column.meaning.is_exact && column.meaning.kind == Kind::gpu; });
  for (auto& [name, meaning] : header.columns) {
    // dmon and pmon put `mem` beside `sm`.
    if (is_named({name}, "mem") && (has("sm") || has("sm [%]"))) meaning = {.role = Role::bandwidth, .is_exact = true};
    if (is_from_smi && meaning.role == Role::gpu) meaning.is_exact = true;
  }
  return header;
}

/// Adds the units of a row like dmon's `Idx W C % MB` to the names above it.
void add_units(Header& header, std::string_view line) {
  Cells cells;
  if (!header.split(without_hash(line), cells) || std::ranges::any_of(cells, is_value)) return;
  const auto bare = [](std::string_view cell) { return next_word(cell, "[]()"); };
  if (std::ranges::none_of(cells, [&](std::string_view cell) { return unit_named(bare(cell)).has_value(); })) return;
  for (std::size_t i = 0; i < header.columns.size(); ++i) {
    auto& [name, meaning] = header.columns[i];
    if (meaning.is_exact && (meaning.unit || meaning.role == Role::bandwidth)) continue;
    const Meaning stated = meaning_of(fmt::format("{} [{}]", name, bare(cells[i])));
    if (stated.role == meaning.role && meaning.role != Role::gpu) meaning = stated;
  }
}

/// Returns false if `delimiter` is not the line's delimiter.
bool split_names(std::string_view line, char delimiter, Cells& cells) {
  split_cells(line, delimiter, cells);
  drop_empty_tail(cells);
  if (cells.empty() || (cells.size() == 1 && delimiter != ',')) return false;
  // The unit of `memory.used [MiB]` is not a column of its own.
  if (delimiter == any_blanks && (contains(line, " [") || contains(line, " ("))) return false;
  // A loop may put the date before each line that nvidia-smi prints.
  if (cells.size() > 1 && contains(line, "memory.used") && parse_timestamp(cells.front())) cells.front() = "timestamp";
  return true;
}

/// The ways to read the line at `index` as a header, most columns first.
std::vector<Header> possible_headers(RowReader& rows, std::size_t index) {
  const std::string line(without_hash(rows.ahead(index)->text));
  std::vector<Header> headers;
  Cells cells;
  for (const char delimiter : delimiters) {
    if (!split_names(line, delimiter, cells)) continue;
    // A line with a number for a cell is a row, except for Grafana's header, whose legends may be numbers.
    if (std::ranges::any_of(cells, is_value) && cells.front() != "Time") {
      if (headers.empty() || headers.front().columns.size() == 1) return {};
      continue;
    }
    if (cells.size() > ColumnPlan::most_columns) {
      throw UserError(fmt::format("{} line {} has more than {} columns; cut it down to those of interest", rows.name(),
                                  rows.ahead(index)->line, ColumnPlan::most_columns));
    }
    headers.push_back(header_of(cells, delimiter));
    if (const Row* const next = rows.ahead(index + 1)) add_units(headers.back(), next->text);
  }
  // The words of one name are not columns, unless nothing else fits.
  std::ranges::stable_sort(headers, std::greater(), [](const Header& header) {
    const bool is_lined_up = header.delimiter == any_blanks || header.delimiter == wide_blanks;
    return std::pair(header.columns.size() > 1, is_lined_up ? 0 : header.columns.size());
  });
  return headers;
}

bool is_row_of(const Header& header, std::string_view line) {
  Cells cells;
  if (line.starts_with('#') || !header.split(line, cells)) return false;
  const bool is_vague = !names_memory(header);
  for (std::size_t i = 0; i < header.columns.size(); ++i) {
    const Role role = header.columns[i].meaning.role;
    if ((is_vague || role == Role::usage || role == Role::bandwidth) && read_amount(cells[i])) return true;
  }
  return false;
}

std::optional<Header> header_that_fits(const std::vector<Header>& headers, std::string_view line) {
  const auto found = std::ranges::find_if(headers, [&](const Header& header) { return is_row_of(header, line); });
  return found != headers.end() ? std::optional(*found) : std::nullopt;
}

Header given_header(RowReader& rows, std::string_view columns) {
  Cells names;
  split_cells(columns, ',', names);
  Header header = header_of(names, ',');
  for (std::size_t i = 0; i < most_title_lines && rows.ahead(i) != nullptr; ++i) {
    for (const char delimiter : delimiters) {
      header.delimiter = delimiter;
      if (is_row_of(header, rows.ahead(i)->text)) return header;
    }
  }
  header.delimiter = ',';
  return header;
}

/// A line that may be the table's header: the ways to read it, and the number of lines up to and including it.
struct Candidate {
  std::vector<Header> headers;
  std::size_t end = 0;
};

/// Enough for 64 samples of each of 16 GPUs. A very wide table gets fewer rows, to bound the memory.
constexpr std::size_t most_first_rows = 1024;
constexpr std::size_t most_first_cells = 200'000;

}  // namespace

bool Header::split(std::string_view row, Cells& cells) const {
  const auto fits = [&] {
    return cells.size() >= columns.size() &&
           std::ranges::all_of(std::span(cells).subspan(columns.size()), &std::string_view::empty);
  };
  if (!split_cells(row, delimiter, cells)) return false;
  if (fits() || (delimiter != wide_blanks && delimiter != any_blanks)) return fits();
  // Wide numbers close the gaps of lined-up columns, and names with a space open them.
  split_cells(row, delimiter == any_blanks ? wide_blanks : any_blanks, cells);
  return fits();
}

std::optional<Header> header_ahead(RowReader& rows, char delimiter) {
  // A quick test first: most lines that are not rows are not headers either, and a file may have millions.
  static constexpr std::array hints{"mem", "ram", "used", "rss", "pss", "fb", "real", "mb", "gb", "ib", "byte", "存"};
  const std::string line = lowercase(rows.ahead(0)->text);
  if (std::ranges::none_of(hints, [&](const char* hint) { return contains(line, hint); })) return std::nullopt;
  auto headers = possible_headers(rows, 0);
  // A sentence in a job's output may mention memory, and have as many words or commas as the rows have cells.
  std::erase_if(headers, [&](const Header& header) {
    const auto any = [&](auto test) { return std::ranges::any_of(header.columns, test, &Column::meaning); };
    const bool is_from_tool = any([](const Meaning& each) { return each.is_exact && each.unit; });
    const bool has_unit_or_time = any([](const Meaning& each) { return each.unit || each.role == Role::time; });
    return names_only_units(header) || (!is_from_tool && (header.delimiter != delimiter || !has_unit_or_time));
  });
  for (std::size_t i = 1; !headers.empty() && i <= 2 && rows.ahead(i) != nullptr; ++i) {
    if (auto header = header_that_fits(headers, rows.ahead(i)->text)) return header;
  }
  return std::nullopt;
}

FirstHeader first_header(RowReader& rows, std::string_view columns, const Remarks& remarks) {
  if (rows.ahead(0) == nullptr) throw remarks.error("is empty; give a log with a header and samples");
  if (!columns.empty()) return {given_header(rows, columns)};

  // The last header before the first row is the table's: earlier ones are titles. A header that names no memory may
  // belong to a list of settings, so the search goes on after it.
  Candidate named;
  Candidate vague;
  Candidate fallback;
  for (std::size_t i = 0; i < most_title_lines && rows.ahead(i) != nullptr; ++i) {
    if (auto header = header_that_fits(named.headers, rows.ahead(i)->text)) return {*header, named.end};
    if (auto header = header_that_fits(vague.headers, rows.ahead(i)->text)) {
      if (i - vague.end < most_lines_to_first_row &&
          (fallback.end == 0 || header->columns.size() >= fallback.headers.front().columns.size()))
        fallback = {{*header}, vague.end};
      continue;
    }
    auto headers = possible_headers(rows, i);
    if (named.end > 0 && named.end == i && std::ranges::all_of(headers, names_only_units)) continue;
    if (std::ranges::any_of(headers, names_memory)) {
      std::erase_if(headers, [](const Header& header) { return !names_memory(header); });
      named = {std::move(headers), i + 1};
    } else if (!headers.empty() && headers.front().columns.size() > 1) {
      vague = {std::move(headers), i + 1};
    }
  }
  const Candidate& best = fallback.end > 0 ? fallback : named;
  if (best.end == 0) {
    throw remarks.error(
        fmt::format("begins with {} and is not a memory log that oomcast knows; if it is a table without a "
                    "header, name its columns, as in --columns timestamp,-,memory.used",
                    excerpt(rows.ahead(0)->text)));
  }
  return {best.headers.front(), best.end};
}

FirstRows::FirstRows(const Header& header, RowReader& source) {
  const std::size_t most =
      std::min(most_first_rows, most_first_cells / std::max<std::size_t>(header.columns.size(), 1));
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

std::vector<std::string_view> FirstRows::cells_of(std::size_t column) const {
  std::vector<std::string_view> cells;
  for (const auto& row : rows) {
    if (!is_missing(row[column])) cells.emplace_back(row[column]);
  }
  return cells;
}

}  // namespace oomcast::logs
