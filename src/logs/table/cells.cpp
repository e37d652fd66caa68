#include "logs/table/cells.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

using namespace std::string_view_literals;

std::string_view bare_cell(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  cell = trim(cell);
  if (cell.size() >= 2 && cell.front() == cell.back() && (cell.front() == '"' || cell.front() == '\''))
    cell = trim(cell.substr(1, cell.size() - 2));
  while (cell.starts_with(no_break_space)) cell.remove_prefix(no_break_space.size());
  while (cell.ends_with(no_break_space)) cell.remove_suffix(no_break_space.size());
  return cell;
}

/// Past the quotes that open `text`, if any do. A quote elsewhere, as in `3.5"`, is an ordinary character.
std::size_t end_of_quotes(std::string_view text) {
  std::size_t at = 0;
  while (at < text.size() && text[at] == ' ') ++at;
  std::size_t end = 0;
  while (at < text.size() && text[at] == '"') {
    at = text.find('"', at + 1);
    if (at == std::string_view::npos) return at;
    end = ++at;
  }
  return end;
}

}  // namespace

bool split_cells(std::string_view line, char delimiter, Cells& cells) {
  cells.clear();
  const bool is_lined_up = delimiter == any_blanks || delimiter == wide_blanks;
  while (true) {
    if (is_lined_up) line = trim(line);
    const std::size_t unquoted = end_of_quotes(line);
    std::size_t end = 0;
    if (delimiter == any_blanks) {
      end = line.find_first_of(" \t", unquoted);
    } else {
      end = delimiter == wide_blanks ? line.find("  ", unquoted) : line.find(delimiter, unquoted);
    }
    cells.push_back(bare_cell(line.substr(0, end)));
    if (end == std::string_view::npos) return unquoted != std::string_view::npos;
    line.remove_prefix(end + 1);
  }
}

bool is_missing(std::string_view cell) {
  static constexpr std::array spellings{""sv,   "-"sv,   "--"sv,   "?"sv,    "n/a"sv,       "#n/a"sv,
                                        "na"sv, "nan"sv, "null"sv, "none"sv, "undefined"sv, "<na>"sv};
  return (cell.starts_with('[') && std::ranges::none_of(cell, is_digit)) ||
         std::ranges::find(spellings, lowercase(cell)) != spellings.end();
}

}  // namespace oomcast::logs
