#include "logs/table/times.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/units.hpp"
#include "logs/columns/habits.hpp"

namespace oomcast::logs {
namespace {

/// What a column is worth as the table's time, from least to most.
enum class Worth : std::uint8_t { none, date, bare_number, time_of_day, number, date_and_time, exact };

constexpr double earliest_epoch_count = 1e9;

Worth worth_of_numbers(const Column& column, const std::vector<std::string_view>& cells, bool is_chosen) {
  const auto numbers = numbers_in(cells);
  if (numbers.empty()) return Worth::none;
  if (is_chosen || numbers.front() > earliest_epoch_count) return Worth::number;
  const bool says_so = contains(lowercase(column.name), "elapsed") || contains(column.name, "Relative");
  if (!says_so && (!runs_one_way(cells) || contains(lowercase(column.name), "epoch"))) return Worth::none;
  return column.meaning.time_unit || says_so ? Worth::number : Worth::bare_number;
}

Worth worth_of(const Column& column, const std::vector<std::string_view>& cells, bool is_chosen) {
  const Meaning& meaning = column.meaning;
  const bool is_named_time = meaning.role == Role::time || is_chosen;
  if (meaning.role == Role::time && meaning.is_exact) return Worth::exact;
  for (const std::string_view cell : std::span(cells).first(std::min<std::size_t>(cells.size(), 4))) {
    const auto stamp = read_stamp(cell);
    if (!stamp || (!is_named_time && (cells.front() == cells.back() && cells.size() > 64))) continue;
    if (!stamp->time) return Worth::date;
    if (stamp->has_date()) return stamp->lacks_seconds ? Worth::time_of_day : Worth::date_and_time;
    return is_named_time || meaning.role == Role::unknown ? Worth::time_of_day : Worth::none;
  }
  return is_named_time ? worth_of_numbers(column, cells, is_chosen) : Worth::none;
}

}  // namespace

std::optional<Times> Times::find(const std::vector<Column>& columns, const Excerpt& excerpt, Feed& feed) {
  const std::string& choice = feed.options().time;
  std::vector<Worth> worths;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool is_chosen = !choice.empty() && is_named(columns[i], choice);
    worths.push_back(choice.empty() || is_chosen ? worth_of(columns[i], excerpt.cells_of(i), is_chosen) : Worth::none);
  }
  const auto index_of = [&](auto place) { return static_cast<std::size_t>(place - worths.begin()); };
  const auto best = std::ranges::max_element(worths);
  if (best == worths.end() || *best == Worth::none) {
    if (choice.empty()) return std::nullopt;
    throw feed.remarks().error(fmt::format("has no column {} with times in it, for --time", oomcast::excerpt(choice)));
  }
  Times times(index_of(best));
  const auto cells = excerpt.cells_of(times.column_);
  // Many rows of one date are no daily log, but one that has lost its times.
  if (*best == Worth::date && cells.size() > 2 && cells[0] == cells[2]) return std::nullopt;
  const auto first = cells.empty() ? std::nullopt : read_stamp(cells.front());
  times.holds_stamps_ = first.has_value();
  if (const auto date = std::ranges::find(worths, Worth::date); date != worths.end() && first && !first->has_date())
    times.time_of_day_ = std::exchange(times.column_, index_of(date));
  if (!first) times.settle_unit(columns[times.column_], excerpt, feed);
  return times;
}

void Times::settle_unit(const Column& column, const Excerpt& excerpt, Feed& feed) {
  // Spreadsheets count days from 1900. These are the years 2009 to 2064.
  constexpr double first_day = 40'000;
  constexpr double last_day = 60'000;
  if (column.name == "t_s") feed.keep_stamps();
  const auto cells = excerpt.cells_of(column_);
  const auto numbers = numbers_in(cells);
  if (numbers.empty()) return;
  const auto [least, most] = std::ranges::minmax(numbers);
  if (column.meaning.time_unit) {
    unit_ = *column.meaning.time_unit;
  } else if (least > first_day && most < last_day && most - least < 0.01 * static_cast<double>(numbers.size())) {
    unit_ = 24h;
    feed.remarks().note(fmt::format("{} was read as a spreadsheet's count of days", oomcast::excerpt(column.name)));
  } else if (least < earliest_epoch_count && read_amount(cells.front()).value_or(Amount()).unit.empty()) {
    feed.remarks().note(fmt::format("{} was read as seconds; for another unit, rename it with --columns, as to time_ms",
                                    oomcast::excerpt(column.name)));
  }
}

std::optional<Seconds> Times::read(const Cells& cells, const Numbers& numbers, StampClock& clock,
                                   std::int64_t line) const {
  const std::string_view cell = cells[column_];
  if (time_of_day_) return clock.read(fmt::format("{} {}", cell, cells[*time_of_day_]), line);
  if (holds_stamps_) return clock.read(cell, line);
  const auto amount = numbers.read(column_, cell, line);
  if (!amount) return std::nullopt;
  if (amount->unit.empty()) return from_count(amount->number, unit_);
  const auto unit = parse_duration(fmt::format("1{}", amount->unit));
  return unit ? std::optional(amount->number * *unit) : std::nullopt;
}

}  // namespace oomcast::logs
