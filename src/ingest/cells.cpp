#include "ingest/cells.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/text.hpp"
#include "core/unit_text.hpp"

namespace oomcast::ingest {
namespace {

using namespace std::string_view_literals;

/// No log is about a time further than this from 1970, even one that counts milliseconds by mistake.
constexpr double furthest_time = 1e13;

std::string_view bare_cell(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xc2\xa0";
  cell = trim(cell);
  if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') cell = trim(cell.substr(1, cell.size() - 2));
  while (cell.starts_with(no_break_space)) cell.remove_prefix(no_break_space.size());
  while (cell.ends_with(no_break_space)) cell.remove_suffix(no_break_space.size());
  return cell;
}

std::string with_decimal_point(std::string_view cell) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  return text;
}

/// Takes a number of `least` to `most` digits off the front of `text`, and one of `followers` if there is one.
std::optional<int> take_digits(std::string_view& text, std::size_t least, std::size_t most,
                               std::string_view followers) {
  const std::size_t length = std::min(text.size(), text.find_first_not_of("0123456789"));
  if (length < least || length > most) return std::nullopt;
  const auto number = to_number<int>(text.substr(0, length));
  text.remove_prefix(length);
  if (!text.empty() && followers.find(text.front()) != std::string_view::npos) text.remove_prefix(1);
  return number;
}

/// What follows the time of day: nothing, `Z`, `+02:00`, or `PM`. Returns what to add to the time.
std::optional<Seconds> read_suffix(std::string_view text, int hour) {
  if (text.empty() || text == "Z" || text == "UTC") return 0s;
  if (text == "AM") return hour == 12 ? -12h : 0h;
  if (text == "PM") return hour == 12 ? 0h : 12h;
  if (text.front() != '+' && text.front() != '-') return std::nullopt;
  std::string digits(text.substr(1));
  std::erase(digits, ':');
  const auto offset = to_number<int>(digits.size() == 2 ? digits + "00" : digits);
  if (!offset) return std::nullopt;
  return (*offset / 100 * 1h + *offset % 100 * 1min) * (text.front() == '+' ? -1 : 1);
}

std::optional<Seconds> read_date_and_time(std::string_view text) {
  const auto year = take_digits(text, 4, 4, "/-.");
  const auto month = take_digits(text, 1, 2, "/-.");
  const auto day = take_digits(text, 1, 2, " T_");
  const auto hour = take_digits(text, 1, 2, ":");
  const auto minute = take_digits(text, 2, 2, ":");
  if (!year || !month || !day || !hour || !minute || *hour > 23 || *minute > 59) return std::nullopt;
  const auto date = std::chrono::year(*year) / *month / *day;
  const std::size_t length = std::min(text.size(), text.find_first_not_of("0123456789.,"));
  const auto second = length == 0 ? 0s : read_seconds(text.substr(0, length), true);
  const auto shift = read_suffix(trim(text.substr(length)), *hour);
  if (!date.ok() || !second || *second >= 61s || !shift) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch() + *hour * 1h + *minute * 1min + *second + *shift;
}

}  // namespace

void split_cells(std::string_view line, char delimiter, Cells& cells) {
  cells.clear();
  if (delimiter == ' ') {
    for (auto word = next_word(line); !word.empty(); word = next_word(line)) cells.push_back(bare_cell(word));
    return;
  }
  std::size_t start = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"') quoted = !quoted;
    if (line[i] == delimiter && !quoted) {
      cells.push_back(bare_cell(line.substr(start, i - start)));
      start = i + 1;
    }
  }
  cells.push_back(bare_cell(line.substr(start)));
}

bool is_missing(std::string_view cell) {
  static constexpr std::array spellings{""sv, "-"sv, "n/a"sv, "#n/a"sv, "na"sv, "nan"sv, "null"sv, "none"sv};
  return cell.starts_with('[') || std::ranges::find(spellings, lowercase(cell)) != spellings.end();
}

std::optional<Bytes> read_size(std::string_view cell, Bytes bare, bool decimal_comma) {
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos) return parse_size(cell, bare);
  const std::size_t digits_after = std::min(cell.size(), cell.find_first_not_of("0123456789", comma + 1)) - comma - 1;
  const bool may_group_thousands = digits_after == 3 && comma <= 3;
  if (!decimal_comma || may_group_thousands) return std::nullopt;
  return parse_size(with_decimal_point(cell), bare);
}

std::optional<Seconds> read_seconds(std::string_view cell, bool decimal_comma) {
  const bool has_comma = decimal_comma && cell.find(',') != std::string_view::npos;
  const auto seconds = has_comma ? to_number<double>(with_decimal_point(cell)) : to_number<double>(cell);
  if (!seconds || std::abs(*seconds) > furthest_time) return std::nullopt;
  return Seconds(*seconds);
}

std::optional<Seconds> read_timestamp(std::string_view cell, bool decimal_comma) {
  return cell.find(':') == std::string_view::npos ? read_seconds(cell, decimal_comma) : read_date_and_time(cell);
}

}  // namespace oomcast::ingest
