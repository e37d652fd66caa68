#include "logs/table/rows.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t most_bytes_ahead = 8U << 20U;
constexpr std::size_t most_lines_of_row = 16;

bool has_open_quote(std::string_view text) {
  return text.find('"') != std::string_view::npos && std::ranges::count(text, '"') % 2 == 1;
}

}  // namespace

const Row* Rows::ahead(std::size_t count) {
  while (ahead_.size() <= count) {
    if (bytes_ahead_ > most_bytes_ahead || !read_row()) return nullptr;
  }
  return &ahead_[count];
}

void Rows::drop(std::size_t count) {
  for (; count > 0 && !ahead_.empty(); --count) {
    bytes_ahead_ -= ahead_.front().text.size();
    spare_ = std::move(ahead_.front().text);
    ahead_.pop_front();
  }
}

bool Rows::read_row() {
  Row row{.text = std::move(spare_)};
  do {
    if (!put_back_.empty()) {
      row = std::move(put_back_.front());
      put_back_.pop_front();
    } else if (const auto line = lines_.next()) {
      row = {std::move(row.text.assign(line->text)), line->number, line->is_cut};
      // PowerShell's >> adds UTF-16 to any file, and a file that was rotated begins with a hole.
      if (row.text.find('\0') != std::string::npos) std::erase(row.text, '\0');
    } else {
      return false;
    }
  } while (row.text.find_first_not_of(" \t,;|\"\x1a") == std::string::npos);
  if (has_open_quote(row.text)) join_quoted(row);
  unquote_whole(row.text);
  bytes_ahead_ += row.text.size();
  ahead_.push_back(std::move(row));
  return true;
}

/// A spreadsheet that expects semicolons takes each line of commas for one cell, and may save it in quotes.
void Rows::unquote_whole(std::string& text) {
  if (!text.starts_with('"') || text.find('"', 1) != text.size() - 1 || text.find(',') == std::string::npos) return;
  are_quoted_whole_ = are_quoted_whole_ || std::ranges::any_of(text, is_letter);
  if (are_quoted_whole_ && text.size() > 3) text = text.substr(1, text.size() - 2);
}

/// A row that was cut, or has an inch mark, also has a quote too many. It stays one line if no other line closes it.
void Rows::join_quoted(Row& row) {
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
