#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "logs/columns/meaning.hpp"
#include "logs/feed.hpp"

namespace oomcast::logs {

struct Column {
  std::string name;
  Meaning meaning;
};

/// One row's values by column: sizes in bytes, and the rest as they stand.
using Values = std::vector<std::optional<double>>;

/// What sets a row apart from others with the same columns.
struct RowSubject {
  std::optional<int> gpu;
  std::string qualifier;
  Labels labels;
  std::optional<Series> named;  ///< The series of `used_bytes`, in oomcast's own export.
};

/// Decides which columns are series, and which give each its limit and its GPU's activity.
class Panel {
 public:
  static constexpr std::size_t most_columns = 4096;

  /// The series of a subject, which `feed_row` declares when each first has a value.
  struct Dials {
    RowSubject subject;
    struct Dial {
      std::optional<std::size_t> series;
      double best_percent = 0;
      std::optional<Bytes> size;  ///< Of the card, from a row that gave its usage both in bytes and in percent.
    };
    std::vector<Dial> dials;
  };

  /// Applies the options to the columns' meanings.
  Panel(std::vector<Column> columns, const LogOptions& options);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }

  /// The columns that `feed_row` looks at.
  [[nodiscard]] const std::vector<std::size_t>& needed() const { return needed_; }
  [[nodiscard]] bool is_empty() const { return gauges_.empty(); }
  [[nodiscard]] bool has_gpu() const;

  /// Why nothing can be read, and what would help.
  [[nodiscard]] std::string complaint() const;

  /// What was assumed or left out.
  [[nodiscard]] std::vector<std::string> notices() const;

  /// Adds a point like `pattern` for each series that has a value. Returns false if none has.
  bool feed_row(const Values& values, Dials& dials, Point pattern, Feed& feed) const;

 private:
  struct Gauge {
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
  void settle_kinds(const LogOptions& options);
  void note_assumed_kind(const std::vector<Column>& as_named);
  void add_gauge(std::size_t column);
  bool read_gauge(const Gauge& gauge, const Values& values, Dials::Dial& dial, Point& point) const;
  [[nodiscard]] Series series_of(const Gauge& gauge, const RowSubject& subject) const;

  std::vector<Column> columns_;
  std::vector<Gauge> gauges_;
  std::vector<std::size_t> needed_;
  std::optional<std::string> assumption_;
  std::string missing_choice_;  ///< A name from the options that no column has.
};

/// Whether `column` is the one that the user means by `choice`.
bool is_named(const Column& column, std::string_view choice);

/// Whether it is `used_bytes`, however a spreadsheet's user has spelled that.
bool is_used_bytes(const Column& column);

}  // namespace oomcast::logs
