#include "logs/table/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

std::vector<Column> columns_of(const Header& header, const Excerpt& excerpt, const std::optional<Times>& times) {
  std::vector<Column> columns = header.columns;
  learn_units(columns, excerpt);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (times && times->uses(i)) columns[i].meaning.role = Role::time;
  }
  return columns;
}

/// A column's value in bytes or percent. Empty if the cell's unit is not of the column's sort.
std::optional<double> in_unit_of(const Meaning& column, const Amount& amount, const LogOptions& options) {
  if (!column.unit) return amount.number;
  // A tool that puts MB on a count of bytes, as Grafana does, means it.
  const bool as_written = column.unit->size == Bytes(1) || (options.unit && !column.is_loose && !column.is_exact);
  const auto unit = amount.unit.empty() ? column.unit : unit_named(amount.unit, as_written);
  if (!unit || unit->is_percent() != column.unit->is_percent()) return std::nullopt;
  return unit->is_percent() ? amount.number : amount.number * unit->size.count();
}

}  // namespace

Layout::Layout(const Header& header, Rows& rows, StampClock& clock, Feed& feed, bool has_stamp_lines)
    : Layout(header, Excerpt(header, rows), clock, feed, has_stamp_lines) {}

Layout::Layout(Header header, const Excerpt& excerpt, StampClock& clock, Feed& feed, bool has_stamp_lines)
    : feed_(&feed),
      clock_(&clock),
      header_(std::move(header)),
      numbers_(header_, excerpt, feed),
      times_(Times::find(header_.columns, excerpt, feed)),
      panel_(columns_of(header_, excerpt, times_), feed.options()),
      subjects_(panel_, excerpt, times_in(excerpt), feed),
      values_(header_.columns.size()) {
  Remarks& remarks = feed.remarks();
  if (panel_.is_empty()) throw remarks.error(panel_.complaint());
  for (std::string& notice : panel_.notices()) remarks.note(std::move(notice));
  const bool has_times = times_ || has_stamp_lines;
  if (has_times && feed.options().interval) remarks.note("--interval was not used: the file has times of its own");
  if (has_times || feed.options().interval || excerpt.rows.empty()) return;
  const auto named =
      std::ranges::find(header_.columns, Role::time, [](const Column& each) { return each.meaning.role; });
  const auto cells = named == header_.columns.end()
                         ? std::vector<std::string_view>()
                         : excerpt.cells_of(static_cast<std::size_t>(named - header_.columns.begin()));
  const std::string_view advice = "give the time between rows, as in --interval 1s";
  if (cells.empty()) throw remarks.error(fmt::format("has no time column; {}, or name the column with --time", advice));
  throw remarks.error(fmt::format("has no clock: {} holds {}, which may be a duration or lack its hour; {}{}",
                                  oomcast::excerpt(named->name), oomcast::excerpt(cells.front()), advice,
                                  read_amount(cells.front()) ? ", or take it all the same with --time" : ""));
}

std::vector<Seconds> Layout::times_in(const Excerpt& excerpt) const {
  std::vector<Seconds> times;
  if (!times_) return times;
  // What cannot be read here is reported with its line, when its row comes.
  try {
    StampClock trial = *clock_;
    trial.keep_quiet();
    for (const auto& row : excerpt.rows) {
      if (const auto time = times_->read(Cells(row.begin(), row.end()), numbers_, trial, 0)) times.push_back(*time);
    }
  } catch (const UserError&) {
    times.resize(std::max<std::size_t>(times.size(), 1));
  }
  return times;
}

bool Layout::feed_row(const Row& row, const RowContext& context, std::string& why) {
  why.clear();
  if (!header_.split(row.text, cells_) || is_cut_short(row) || !read_values(row.line, why)) return false;
  auto time = times_ ? times_->read(cells_, numbers_, *clock_, row.line) : context.stamp;
  if (times_ && !time) {
    if (const std::string_view cell = cells_[times_->column()]; !is_missing(cell))
      why = excerpt(cell) + " is not a time";
    return false;
  }
  const auto interval = feed_->options().interval;
  if (!time && !interval) return false;
  Subjects::Subject& subject = subjects_.of(cells_, time, context);
  const Seconds stamp = time.value_or(static_cast<double>(subject.rows++) * interval.value_or(0s));
  if (!subject.is_memory ||
      panel_.feed_row(values_, subject.dials,
                      {.stamp = stamp, .line = row.line, .may_open_run = context.follows_header}, *feed_)) {
    feed_->remarks().count_row();
  } else {
    feed_->remarks().skip_row(row.line);
  }
  return true;
}

bool Layout::read_values(std::int64_t line, std::string& why) {
  for (const std::size_t column : panel_.needed()) {
    const Meaning& meaning = panel_.columns()[column].meaning;
    const std::string_view cell = cells_[column];
    // These only help the model, so nothing about them is worth an error.
    if (meaning.role == Role::utilization || meaning.role == Role::temperature) {
      const auto amount = read_amount(cell);
      values_[column] = amount ? std::optional(amount->number) : std::nullopt;
      continue;
    }
    const auto amount = numbers_.read(column, cell, line);
    values_[column] = amount ? in_unit_of(meaning, *amount, feed_->options()) : std::nullopt;
    if (meaning.role == Role::usage && !(values_[column] >= 0.0) && !is_missing(cell)) {
      why = excerpt(cell) + " is not a size";
      return false;
    }
  }
  return true;
}

/// A logger that is killed leaves part of a number at the end, which would pass for a small one.
bool Layout::is_cut_short(const Row& row) {
  const std::size_t last = header_.columns.size() - 1;
  const std::size_t size_before = std::exchange(last_cell_size_, cells_[last].size());
  if (!row.is_cut || last_cell_size_ >= size_before) return false;
  const Role role = panel_.columns()[last].meaning.role;
  return role == Role::usage || role == Role::total || role == Role::free || role == Role::time || role == Role::gpu;
}

}  // namespace oomcast::logs
