#include "logs/table/parsers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "base/units.hpp"
#include "logs/columns/meaning.hpp"

namespace oomcast::logs {
namespace {

void revise_role(Column& column, const std::vector<std::string_view>& cells, bool is_from_grafana) {
  Meaning& meaning = column.meaning;
  if (meaning.is_exact) return;
  // A total that keeps changing is a sum of usages, not a limit.
  const bool moves = cells.size() >= 8 && 4 * count_distinct(cells) > cells.size();
  if (meaning.role == Role::total && moves && contains(lowercase(column.name), "total")) meaning.role = Role::usage;
  // Grafana names a column by its legend, such as a pod's name, so the words of the name mean nothing.
  const auto first = cells.empty() ? std::nullopt : read_amount(cells.front());
  if (is_from_grafana && meaning.role == Role::unrelated && first && first->unit.ends_with('B'))
    meaning.role = Role::unknown;
}

/// How well a column serves as the table's time, from worst to best.
enum class TimeRank : std::uint8_t { none, date, bare_number, time_of_day, number, date_and_time, exact };

TimeRank time_rank_of_numbers(const Column& column, const std::vector<std::string_view>& cells, bool is_chosen) {
  const auto numbers = numbers_in(cells);
  if (numbers.empty()) return TimeRank::none;
  if (is_chosen || numbers.front() > earliest_unix_time) return TimeRank::number;
  const bool is_elapsed = contains(lowercase(column.name), "elapsed") || contains(column.name, "Relative");
  if (!is_elapsed && (!is_mostly_monotonic(cells) || contains(lowercase(column.name), "epoch"))) return TimeRank::none;
  return column.meaning.time_unit || is_elapsed ? TimeRank::number : TimeRank::bare_number;
}

TimeRank time_rank_of(const Column& column, const std::vector<std::string_view>& cells, bool is_chosen) {
  const Meaning& meaning = column.meaning;
  const bool is_named_time = meaning.role == Role::time || is_chosen;
  if (meaning.role == Role::time && meaning.is_exact) return TimeRank::exact;
  for (const std::string_view cell : std::span(cells).first(std::min<std::size_t>(cells.size(), 4))) {
    const auto stamp = parse_timestamp(cell);
    // An unnamed timestamp that never changes is the start of the run, or the like.
    if (!stamp || (!is_named_time && (cells.front() == cells.back() && cells.size() > 64))) continue;
    if (!stamp->time) return TimeRank::date;
    if (stamp->has_date()) return stamp->lacks_seconds ? TimeRank::time_of_day : TimeRank::date_and_time;
    return is_named_time || meaning.role == Role::unknown ? TimeRank::time_of_day : TimeRank::none;
  }
  return is_named_time ? time_rank_of_numbers(column, cells, is_chosen) : TimeRank::none;
}

}  // namespace

NumberParser::NumberParser(const Header& header, const FirstRows& first_rows, SampleSink& sink)
    : remarks_(&sink.remarks()),
      marks_(header.columns.size(), sink.options().decimal_mark),
      is_point_ambiguous_(header.delimiter == ';') {
  const auto only = [](const std::set<char>& marks) {
    return marks.size() == 1 ? std::optional(*marks.begin()) : std::nullopt;
  };
  std::set<char> in_file;
  for (std::size_t column = 0; column < marks_.size(); ++column) {
    std::set<char> in_column;
    for (const std::string_view cell : first_rows.cells_of(column)) {
      if (const auto mark = read_amount(cell).value_or(Amount()).shown_mark) in_column.insert(*mark);
    }
    if (!marks_[column]) marks_[column] = only(in_column);
    in_file.merge(in_column);
  }
  for (auto& mark : marks_) {
    if (!mark) mark = only(in_file);
  }
}

std::optional<Amount> NumberParser::read(std::size_t column, std::string_view cell, std::int64_t line) const {
  const auto amount = read_amount(cell, marks_[column].value_or('.'));
  if (amount && amount->ambiguous_mark && !marks_[column] && (amount->ambiguous_mark == ',' || is_point_ambiguous_)) {
    throw remarks_->error(line, fmt::format("{} may have a decimal mark or a thousands separator; give the file's "
                                            "decimal mark, with --decimal point or --decimal comma",
                                            excerpt(cell)));
  }
  return amount;
}

void learn_units(std::vector<Column>& columns, const FirstRows& first_rows) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Meaning& meaning = columns[i].meaning;
    const auto cells = first_rows.cells_of(i);
    bool has_number = cells.empty() && meaning.role != Role::unknown;
    for (const std::string_view cell : cells) {
      const auto amount = read_amount(cell);
      has_number = has_number || amount;
      // A clear unit in the name is kept. A row with percent under a name in bytes, or the reverse, is rejected later.
      if (amount && (!meaning.unit || meaning.is_loose)) meaning.set_unit(amount->unit);
    }
    if (!has_number && meaning.role == Role::unknown) meaning.role = Role::unrelated;
    revise_role(columns[i], cells, columns.front().name == "Time");
  }
}

std::optional<TimeColumn> TimeColumn::find(const std::vector<Column>& columns, const FirstRows& first_rows,
                                           SampleSink& sink) {
  const std::string& choice = sink.options().time;
  std::vector<TimeRank> ranks;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool is_chosen = !choice.empty() && is_named(columns[i], choice);
    ranks.push_back(choice.empty() || is_chosen ? time_rank_of(columns[i], first_rows.cells_of(i), is_chosen)
                                                : TimeRank::none);
  }
  const auto index_of = [&](auto place) { return static_cast<std::size_t>(place - ranks.begin()); };
  const auto best = std::ranges::max_element(ranks);
  if (best == ranks.end() || *best == TimeRank::none) {
    if (choice.empty()) return std::nullopt;
    throw sink.remarks().error(fmt::format("has no column {} with times in it, for --time", excerpt(choice)));
  }
  TimeColumn times(index_of(best));
  const auto cells = first_rows.cells_of(times.column_);
  // Several rows with the same date are not a daily log. The log has lost its times of day.
  if (*best == TimeRank::date && cells.size() > 2 && cells[0] == cells[2]) return std::nullopt;
  const auto first = cells.empty() ? std::nullopt : parse_timestamp(cells.front());
  times.holds_stamps_ = first.has_value();
  if (const auto date = std::ranges::find(ranks, TimeRank::date); date != ranks.end() && first && !first->has_date())
    times.time_of_day_ = std::exchange(times.column_, index_of(date));
  if (!first) times.choose_unit(columns[times.column_], first_rows, sink);
  return times;
}

void TimeColumn::choose_unit(const Column& column, const FirstRows& first_rows, SampleSink& sink) {
  // Spreadsheets count days from 1900. These are the years 2009 to 2064. Elapsed seconds in the same range rise much
  // faster than the 0.01 for each row that is allowed here.
  constexpr double first_day = 40'000;
  constexpr double last_day = 60'000;
  if (column.name == "t_s") sink.keep_stamps();
  const auto cells = first_rows.cells_of(column_);
  const auto numbers = numbers_in(cells);
  if (numbers.empty()) return;
  const auto [least, most] = std::ranges::minmax(numbers);
  if (column.meaning.time_unit) {
    unit_ = *column.meaning.time_unit;
  } else if (least > first_day && most < last_day && most - least < 0.01 * static_cast<double>(numbers.size())) {
    unit_ = 24h;
    sink.remarks().note(fmt::format("{} was read as a spreadsheet's count of days", excerpt(column.name)));
  } else if (least < earliest_unix_time && read_amount(cells.front()).value_or(Amount()).unit.empty()) {
    sink.remarks().note(
        fmt::format("{} was read as seconds; for another unit, rename it with --columns, for example to time_ms",
                    excerpt(column.name)));
  }
}

std::optional<Seconds> TimeColumn::read(const Cells& cells, const NumberParser& numbers, TimestampReader& clock,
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
