#include "logs/values/amounts.hpp"

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

bool is_unit(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return is_letter(c) || c == '%'; });
}

/// Whether the only separator of `digits`, at `mark`, could be either a decimal mark or a thousands separator.
bool is_ambiguous(std::string_view digits, std::size_t mark) {
  const std::size_t first = digits.starts_with('-') ? 1 : 0;
  return digits.size() - mark == 4 && mark > first && mark - first <= 3 && digits[first] != '0' &&
         is_digit(digits[mark + 2]);
}

/// `whole` without the separators between its thousands, or empty if a separator is misplaced.
std::optional<std::string> ungrouped(std::string_view whole) {
  const auto groups = words(whole, ".,' _");
  std::string digits;
  for (const std::string_view& group : groups) {
    // In India, all groups but the last have two digits.
    const bool fits = group.size() == 3 || (group.size() == 2 && &group != &groups.back());
    if (!digits.empty() && !fits) return std::nullopt;
    digits += group;
  }
  if (digits.size() + std::max<std::size_t>(groups.size(), 1) - 1 != whole.size()) return std::nullopt;
  return digits;
}

std::optional<Amount> read_local_number(std::string_view written, char decimal_mark) {
  std::string text(written.substr(written.starts_with('+') ? 1 : 0));
  for (const std::string_view space : {"\u00a0", "\u202f", "\u2009", "\u2019"}) text = replaced(text, space, " ");
  text = trim(text);
  Amount amount;
  std::size_t mark = text.find_last_of(".,");
  if (mark != std::string::npos) {
    const char last = text[mark];
    if (text.find(last) != mark) {
      amount.shown_mark = last == '.' ? ',' : '.';
    } else if (text.find_first_of(".,' _") == mark && is_ambiguous(text, mark)) {
      amount.ambiguous_mark = last;
    } else {
      amount.shown_mark = last;
    }
    if (amount.shown_mark.value_or(decimal_mark) != last) mark = std::string::npos;
  }
  const auto whole = ungrouped(std::string_view(text).substr(0, mark));
  if (!whole) return std::nullopt;
  const auto number = to_number<double>(mark == std::string::npos ? *whole : *whole + "." + text.substr(mark + 1));
  if (!number) return std::nullopt;
  amount.number = *number;
  return amount;
}

/// Nearly every cell is some digits, perhaps with a point and a unit, and this reads those in a third of the time. A
/// double holds 15 digits and their power of ten exactly, so the quotient is correctly rounded.
std::optional<Amount> read_simple_amount(std::string_view cell) {
  constexpr std::size_t most_digits = 15;
  std::int64_t number = 0;
  std::int64_t divisor = 0;
  std::size_t at = 0;
  for (; at < cell.size() && at < most_digits && (is_digit(cell[at]) || (cell[at] == '.' && divisor == 0)); ++at) {
    divisor = cell[at] == '.' ? 1 : 10 * divisor;
    if (cell[at] != '.') number = 10 * number + (cell[at] - '0');
  }
  const std::string_view unit = cell.substr(at < cell.size() && cell[at] == ' ' ? at + 1 : at);
  if (at == 0 || divisor == 1 || (divisor == 1000 && at < 8) || !is_unit(unit)) return std::nullopt;
  if (divisor == 0) return Amount{static_cast<double>(number), unit};
  return Amount{static_cast<double>(number) / static_cast<double>(divisor), unit, '.'};
}

}  // namespace

std::optional<Amount> read_amount(std::string_view cell, char decimal_mark) {
  if (auto simple = read_simple_amount(cell)) return simple;
  std::size_t length = cell.size();
  while (length > 0 && is_unit(cell.substr(length - 1, 1))) --length;
  const std::string_view digits = trim(cell.substr(0, length));
  const std::string_view unit = cell.substr(length);
  if (digits.empty()) return std::nullopt;

  const std::size_t point = digits.find('.');
  const bool is_point_ambiguous = point != std::string_view::npos && is_ambiguous(digits, point);
  if (const auto number = is_point_ambiguous && decimal_mark != '.' ? std::nullopt : to_number<double>(digits)) {
    Amount amount{*number, unit};
    if (point != std::string_view::npos) (is_point_ambiguous ? amount.ambiguous_mark : amount.shown_mark) = '.';
    return amount;
  }
  auto amount = read_local_number(digits, decimal_mark);
  if (amount) amount->unit = unit;
  return amount;
}

}  // namespace oomcast::logs
