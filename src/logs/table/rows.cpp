#include "logs/table/rows.hpp"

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

/// The offset after the quoted part that opens `text`, or 0 if there is none. A quote elsewhere, as in `3.5"`, is an
/// ordinary character.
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

constexpr std::size_t most_bytes_ahead = 8U << 20U;
/// A quote that stays open for more lines than this is a stray one.
constexpr std::size_t most_lines_of_row = 16;

/// Chinese and Japanese keyboards can type full-width digits, U+FF10 to U+FF19, and the point U+FF0E.
void narrow_digits(std::string& text) {
  constexpr std::string_view lead = "\xef\xbc";
  for (std::size_t at = text.find(lead); at != std::string::npos; at = text.find(lead, at + 1)) {
    const auto last = static_cast<unsigned char>(text[at + lead.size()]);
    const auto narrow = static_cast<char>(last - 0x90 + '0');
    if (is_digit(narrow) || narrow == '.') text.replace(at, lead.size() + 1, 1, narrow);
  }
}

bool has_open_quote(std::string_view text) {
  return text.find('"') != std::string_view::npos && std::ranges::count(text, '"') % 2 == 1;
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

const Row* RowReader::ahead(std::size_t count) {
  while (ahead_.size() <= count) {
    if (bytes_ahead_ > most_bytes_ahead || !read_row()) return nullptr;
  }
  return &ahead_[count];
}

void RowReader::drop(std::size_t count) {
  for (; count > 0 && !ahead_.empty(); --count) {
    bytes_ahead_ -= ahead_.front().text.size();
    spare_ = std::move(ahead_.front().text);
    ahead_.pop_front();
  }
}

bool RowReader::read_row() {
  Row row{.text = std::move(spare_)};
  do {
    if (!put_back_.empty()) {
      row = std::move(put_back_.front());
      put_back_.pop_front();
    } else if (const auto line = lines_.next()) {
      row = {std::move(row.text.assign(line->text)), line->number, line->is_cut};
      // PowerShell's >> adds UTF-16 to any file, and a file that was rotated begins with NULs.
      if (row.text.find('\0') != std::string::npos) std::erase(row.text, '\0');
    } else {
      return false;
    }
  } while (row.text.find_first_not_of(" \t,;|\"\x1a") == std::string::npos);
  if (has_open_quote(row.text)) join_quoted(row);
  unquote_whole(row.text);
  narrow_digits(row.text);
  bytes_ahead_ += row.text.size();
  ahead_.push_back(std::move(row));
  return true;
}

/// A spreadsheet that expects semicolons takes each line of commas for one cell, and may save it in quotes.
void RowReader::unquote_whole(std::string& text) {
  if (!text.starts_with('"') || text.find('"', 1) != text.size() - 1 || text.find(',') == std::string::npos) return;
  are_quoted_whole_ = are_quoted_whole_ || std::ranges::any_of(text, is_letter);
  if (are_quoted_whole_ && text.size() > 3) text = text.substr(1, text.size() - 2);
}

/// Joins the lines of a quoted cell. A row that was cut, or that has an inch mark, also has an odd number of quotes, so
/// the row stays one line if no other line closes the quote.
void RowReader::join_quoted(Row& row) {
  for (std::size_t i = 0; i < most_lines_of_row; ++i) {
    if (i == put_back_.size()) {
      const auto line = lines_.next();
      if (!line) return;
      put_back_.push_back({std::string(line->text), line->number, line->is_cut});
    }
    if (put_back_[i].text.find('"') == std::string::npos) continue;
    const std::size_t open = row.text.rfind('"');
    const bool opens_cell = open == 0 || row.text.find_last_of(",;\t| ", open) == open - 1;
    if (!opens_cell || !has_open_quote(put_back_[i].text)) return;
    for (std::size_t joined = 0; joined <= i; ++joined) {
      row.text.append(" ").append(put_back_.front().text);
      row.is_cut = put_back_.front().is_cut;
      put_back_.pop_front();
    }
    return;
  }
}

}  // namespace oomcast::logs
