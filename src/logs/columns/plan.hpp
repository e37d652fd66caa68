// Turns named columns, or the keys of records, into series.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "logs/columns/meaning.hpp"
#include "logs/sample_sink.hpp"

namespace oomcast::logs {

struct Column {
  std::string name;
  Meaning meaning;
};

/// One row's values by column: sizes in bytes, and other numbers unchanged.
using Values = std::vector<std::optional<double>>;

/// The GPU, process or host that a row is about.
struct RowSubject {
  std::optional<int> gpu;
  std::string qualifier;
  Labels labels;
  std::optional<Series> named;  ///< The series of `used_bytes`, in oomcast's own export.
  bool is_gpu_unknown = false;  ///< Other rows name their GPU, but this row's name for it is missing or damaged.
};

struct SeriesState {
  std::optional<std::size_t> number;  ///< Empty until the series has its first value and is declared.
  double highest_percent = 0;
  std::optional<Bytes> size;  ///< The GPU's total, from a row that gave the usage both in bytes and in percent.
};

/// The series of one subject: one for each usage column.
struct SubjectSeries {
  RowSubject subject;
  std::vector<SeriesState> series;
};

/// Decides which columns are series of memory usage, and which columns give each series its limit and its GPU's
/// activity.
class ColumnPlan {
 public:
  static constexpr std::size_t most_columns = 4096;

  /// Applies the user's options to the meanings of the columns.
  ColumnPlan(std::vector<Column> columns, const LogOptions& options);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// The columns that `add_row` looks at.
  [[nodiscard]] const std::vector<std::size_t>& needed() const { return needed_; }
  [[nodiscard]] bool is_empty() const { return usage_columns_.empty(); }
  [[nodiscard]] bool has_gpu() const;

  /// For an empty plan: why nothing can be read, and what would help.
  [[nodiscard]] std::string why_empty() const;

  /// Notes what was assumed or left out.
  void add_notices(Remarks& remarks) const;

  /// Converts the needed values from the units of their columns.
  void convert_to_bytes(Values& values) const;

  /// Adds a sample with the time and line of `pattern` for each series that has a value. Returns false if none has.
  bool add_row(const Values& values, SubjectSeries& subject, RawSample pattern, SampleSink& sink) const;

 private:
  /// The index of a usage column, and those of the columns that go with it.
  struct UsageColumn {
    std::size_t used = 0;
    std::string qualifier;
    std::optional<std::size_t> total;
    std::optional<std::size_t> free;
    std::optional<std::size_t> percent;
    std::optional<std::size_t> utilization;
    std::optional<std::size_t> temperature;
  };

  void choose_usage(const LogOptions& options);
  void apply_unit(Unit unit);
  void derive_usage();
  void choose_kinds(const LogOptions& options);
  void note_assumed_kind(const std::vector<Column>& as_named);
  void add_usage_column(std::size_t column);
  bool read_usage(const UsageColumn& usage, const Values& values, SeriesState& state, RawSample& raw) const;
  [[nodiscard]] Series series_of(const UsageColumn& usage, const RowSubject& subject) const;

  std::vector<Column> columns_;
  std::vector<UsageColumn> usage_columns_;
  std::vector<std::size_t> needed_;
  std::optional<std::string> assumption_;
  std::string missing_choice_;  ///< A name from the options that no column has.
};

/// Whether `column` is the one that the user means by `choice`.
bool is_named(const Column& column, std::string_view choice);

/// Whether `column` is `used_bytes`, in any case and with any punctuation.
bool is_used_bytes(const Column& column);

/// Throws `UserError` if the encoding has garbled the name of a column of numbers, and the rest of the name does not
/// show that the column can be ignored. The lost word may have been the Chinese for "total", "GPU memory" or "index".
void require_readable_name(const Column& column, SampleSink& sink);

/// Throws `UserError` if the encoding has garbled many `cells` of a column that names subjects, since different
/// subjects may then look the same.
void require_readable_subjects(std::string_view column, const std::vector<std::string_view>& cells, SampleSink& sink);

/// Reads rows that are sets of keys with numbers. Each row may have different keys.
class RecordReader {
 public:
  explicit RecordReader(SampleSink& sink) : sink_(&sink) {}

  /// Adds a value to the record that is being read. Returns what the key means.
  const Meaning& set(const std::string& key, std::optional<double> number);

  /// Ends the record, and adds its samples to the sink.
  void end_record(Seconds stamp, std::int64_t line, const RowSubject& subject = {});
  void discard();

  /// Whether the record has a value that is memory usage.
  [[nodiscard]] bool has_usage();

  /// Notes what was assumed. Throws `UserError` if no key was memory usage.
  void finish();

 private:
  void add_key(const std::string& key);
  const ColumnPlan& plan();

  SampleSink* sink_;
  std::unordered_map<std::string, std::size_t> places_;
  std::vector<Column> columns_;
  Values values_;
  std::size_t last_ = 0;            ///< The column that was set last.
  std::optional<ColumnPlan> plan_;  ///< Reset when a new key may change the plan.
  int plans_ = 0;                   ///< How often the plan has been made.
  std::map<std::pair<std::optional<int>, std::string>, SubjectSeries> subjects_;  ///< By subject.
};

}  // namespace oomcast::logs
