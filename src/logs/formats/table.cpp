// Any text with a header and rows: nvidia-smi's CSV, dmon, psrecord, the exports of charts, and home-made logs.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "logs/formats/formats.hpp"
#include "logs/table/parsers.hpp"
#include "logs/table/subjects.hpp"

namespace oomcast::logs {
namespace {

std::vector<Column> columns_of(const Header& header, const FirstRows& first_rows,
                               const std::optional<TimeColumn>& times, SampleSink& sink) {
  std::vector<Column> columns = header.columns;
  learn_units(columns, first_rows);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    require_readable_name(columns[i], sink);
    if (times && times->uses(i)) columns[i].meaning.role = Role::time;
  }
  return columns;
}

/// A column's value in bytes or percent. Empty if the cell is in percent and the column in bytes, or the reverse.
std::optional<double> in_unit_of(const Meaning& column, const Amount& amount, const LogOptions& options) {
  if (!column.unit) return amount.number;
  // A tool that formats a count of bytes, as Grafana does, really means 1000 kB by MB.
  const bool as_written = column.unit->size == Bytes(1) || (options.unit && !column.is_loose && !column.is_exact);
  const auto unit = amount.unit.empty() ? column.unit : unit_named(amount.unit, as_written);
  if (!unit || unit->is_percent() != column.unit->is_percent()) return std::nullopt;
  return unit->is_percent() ? amount.number : amount.number * unit->size.count();
}

/// Parses the rows under one header.
class RowParser {
 public:
  /// Learns from the first rows under the header. Throws `UserError` if they cannot be read without a guess.
  RowParser(Header header, const FirstRows& first_rows, TimestampReader& clock, SampleSink& sink, bool has_stamp_lines);

  /// Returns false if the line is not one of this table's rows. If it has the right number of cells, `why` then says
  /// what is wrong with it.
  bool add_row(const Row& row, const RowContext& context, std::string& why);

  [[nodiscard]] char delimiter() const { return header_.delimiter; }

 private:
  [[nodiscard]] std::vector<Seconds> times_in(const FirstRows& first_rows) const;
  bool read_values(std::int64_t line, std::string& why);
  [[nodiscard]] bool is_cut_short(const Row& row);

  SampleSink* sink_;
  TimestampReader* clock_;
  Header header_;
  NumberParser numbers_;
  std::optional<TimeColumn> times_;
  ColumnPlan plan_;
  SubjectFinder subjects_;
  Cells cells_;
  Values values_;
  std::size_t last_cell_size_ = 0;  ///< The size of the last cell in the previous row.
};

RowParser::RowParser(Header header, const FirstRows& first_rows, TimestampReader& clock, SampleSink& sink,
                     bool has_stamp_lines)
    : sink_(&sink),
      clock_(&clock),
      header_(std::move(header)),
      numbers_(header_, first_rows, sink),
      times_(TimeColumn::find(header_.columns, first_rows, sink)),
      plan_(columns_of(header_, first_rows, times_, sink), sink.options()),
      subjects_(plan_, first_rows, times_in(first_rows), sink),
      values_(header_.columns.size()) {
  Remarks& remarks = sink.remarks();
  if (plan_.is_empty()) throw remarks.error(plan_.why_empty());
  plan_.add_notices(remarks);
  const bool has_times = times_ || has_stamp_lines;
  if (has_times && sink.options().interval) remarks.note("--interval was not used: the file has times of its own");
  if (has_times || sink.options().interval || first_rows.rows.empty()) return;
  const auto named =
      std::ranges::find(header_.columns, Role::time, [](const Column& each) { return each.meaning.role; });
  const auto cells = named == header_.columns.end()
                         ? std::vector<std::string_view>()
                         : first_rows.cells_of(static_cast<std::size_t>(named - header_.columns.begin()));
  const std::string_view advice = "give the time between rows, as in --interval 1s";
  if (cells.empty()) throw remarks.error(fmt::format("has no time column; {}, or name the column with --time", advice));
  throw remarks.error(fmt::format(
      "has no usable time column: {} holds {}, which may be a duration or lack its hour; {}{}", excerpt(named->name),
      excerpt(cells.front()), advice, read_amount(cells.front()) ? ", or use that column anyway with --time" : ""));
}

std::vector<Seconds> RowParser::times_in(const FirstRows& first_rows) const {
  std::vector<Seconds> times;
  if (!times_) return times;
  // A time that cannot be read here is reported later, with its line number.
  try {
    TimestampReader trial = clock_->quiet_copy();
    for (const auto& row : first_rows.rows) {
      if (const auto time = times_->read(Cells(row.begin(), row.end()), numbers_, trial, 0)) times.push_back(*time);
    }
  } catch (const UserError&) {
    times.resize(std::max<std::size_t>(times.size(), 1));
  }
  return times;
}

bool RowParser::add_row(const Row& row, const RowContext& context, std::string& why) {
  why.clear();
  if (!header_.split(row.text, cells_) || is_cut_short(row) || !read_values(row.line, why)) return false;
  auto time = times_ ? times_->read(cells_, numbers_, *clock_, row.line) : context.stamp;
  if (times_ && !time) {
    if (const std::string_view cell = cells_[times_->column()]; !is_missing(cell))
      why = excerpt(cell) + " is not a time";
    return false;
  }
  const auto interval = sink_->options().interval;
  if (!time && !interval) return false;
  SubjectFinder::Subject& subject = subjects_.of(cells_, time, context);
  const Seconds stamp = time.value_or(static_cast<double>(subject.rows++) * interval.value_or(0s));
  if (!subject.is_memory ||
      plan_.add_row(values_, subject.series, {.stamp = stamp, .line = row.line, .may_open_run = context.follows_header},
                    *sink_)) {
    sink_->remarks().count_row();
  } else {
    sink_->remarks().skip_row(row.line);
  }
  return true;
}

bool RowParser::read_values(std::int64_t line, std::string& why) {
  for (const std::size_t column : plan_.needed()) {
    const Meaning& meaning = plan_.columns()[column].meaning;
    const std::string_view cell = cells_[column];
    // These only help the model, so a bad value is not an error.
    if (meaning.role == Role::utilization || meaning.role == Role::temperature) {
      const auto amount = read_amount(cell);
      values_[column] = amount ? std::optional(amount->number) : std::nullopt;
      continue;
    }
    const auto amount = numbers_.read(column, cell, line);
    values_[column] = amount ? in_unit_of(meaning, *amount, sink_->options()) : std::nullopt;
    if (meaning.role == Role::usage && !(values_[column] >= 0.0) && !is_missing(cell)) {
      why = excerpt(cell) + " is not a size";
      return false;
    }
  }
  return true;
}

/// A logger that is killed leaves part of a number at the end of the file, which would look like a small number.
bool RowParser::is_cut_short(const Row& row) {
  const std::size_t last = header_.columns.size() - 1;
  const std::size_t size_before = std::exchange(last_cell_size_, cells_[last].size());
  if (!row.is_cut || last_cell_size_ >= size_before) return false;
  const Role role = plan_.columns()[last].meaning.role;
  return role == Role::usage || role == Role::total || role == Role::free || role == Role::time || role == Role::gpu;
}

constexpr std::size_t most_headers = 64;

bool is_stamp_line(std::string_view text) {
  const auto stamp = parse_timestamp(trim(text));
  return stamp && stamp->time;
}

/// Reads a file row by row. Its header may be repeated, or may change.
class TableReader {
 public:
  TableReader(Input input, SampleSink& sink)
      : rows_(std::move(input)), sink_(&sink), clock_(sink.options().date_order, sink.remarks()) {
    const auto [header, lines] = first_header(rows_, sink.options().columns, sink.remarks());
    const std::string text = lines > 0 ? rows_.ahead(lines - 1)->text : "";
    // One timestamp above the header is a title. If there is another further down, such lines give the rows' times.
    for (std::size_t i = lines; i < lines + 64 && rows_.ahead(i) != nullptr; ++i)
      has_stamp_lines_ = has_stamp_lines_ || is_stamp_line(rows_.ahead(i)->text);
    for (std::size_t i = 0; i < lines; ++i) {
      take_stamp(*rows_.ahead(0));
      rows_.drop(1);
    }
    adopt(text, header);
  }

  void read() {
    std::string why;
    for (const Row* row = rows_.ahead(0); row != nullptr; row = rows_.ahead(0)) {
      const bool is_row = !row->text.starts_with('#') && parser_->add_row(*row, context_, why);
      if (is_row) {
        context_ = {.follows_break = false, .stamp = context_.stamp};
        row_start_ = row->text.front();
        ++rows_under_header_;
        rows_.drop(1);
      } else {
        context_.follows_break = true;
        take_other(*row, std::exchange(why, ""));
      }
    }
  }

 private:
  void take_other(const Row& row, std::string_view why) {
    if (const auto known = by_text_.find(row.text); known != by_text_.end()) {
      switch_to(*known->second);
    } else if (const auto header = header_ahead(rows_, parser_->delimiter())) {
      const std::string text = row.text;
      rows_.drop(1);
      adopt(text, *header);
      return;
    } else if (!row.text.starts_with('#') && !take_stamp(row)) {
      if (is_digit(row_start_) && is_digit(row.text.front())) ++context_.lost_rows;
      if (why.empty() || row.is_cut) {
        sink_->remarks().skip_row(row.line);
      } else {
        sink_->remarks().reject_row(row.line, why);
      }
    }
    rows_.drop(1);
  }

  void switch_to(RowParser& parser) {
    parser_ = &parser;
    context_.lost_rows = 0;
    if (std::exchange(rows_under_header_, 0) > most_unlabelled_gpus) context_.follows_header = true;
  }

  bool take_stamp(const Row& row) {
    if (!has_stamp_lines_ || !is_stamp_line(row.text)) return false;
    context_.stamp = clock_.read(trim(row.text), row.line);
    return true;
  }

  void adopt(const std::string& text, const Header& header) {
    // The user's --columns replaces every header in the file.
    if (parser_ != nullptr && !sink_->options().columns.empty()) return;
    std::string names(1, header.delimiter);
    for (const Column& column : header.columns) names += column.name + '\n';
    if (parsers_.size() == most_headers && !parsers_.contains(names)) {
      throw sink_->remarks().error(
          fmt::format("has more than {} different headers; analyze its parts separately", most_headers));
    }
    auto known = parsers_.find(names);
    if (known == parsers_.end())
      known = parsers_.try_emplace(names, header, FirstRows(header, rows_), clock_, *sink_, has_stamp_lines_).first;
    switch_to(known->second);
    if (by_text_.size() < most_headers) by_text_[text] = parser_;
  }

  RowReader rows_;
  SampleSink* sink_;
  TimestampReader clock_;
  std::map<std::string, RowParser> parsers_;   ///< By the names of the columns.
  std::map<std::string, RowParser*> by_text_;  ///< By the header's line, which a loop may repeat before each row.
  RowParser* parser_ = nullptr;
  RowContext context_;
  char row_start_ = 0;  ///< The first character of the last row.
  std::size_t rows_under_header_ = 0;
  bool has_stamp_lines_ = false;
};

void read_table(Input input, SampleSink& sink) { TableReader(std::move(input), sink).read(); }

}  // namespace

const Format any_table{[](std::string_view /*head*/) { return true; }, read_table};

}  // namespace oomcast::logs
