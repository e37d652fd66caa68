#pragma once

#include <optional>
#include <string_view>

#include "ingest/log_reader.hpp"
#include "ingest/table.hpp"

namespace oomcast::ingest {

/// What the CSV formats share: a column of usage, a column of times or a given interval, and rules for bad cells.
class TableLog : public LogReader {
 public:
  [[nodiscard]] std::optional<double> progress() const override { return table_.lines().progress(); }
  [[nodiscard]] std::vector<std::string> notices() const override;

 protected:
  struct Layout {
    std::string_view time;
    std::string_view usage;
    Bytes unit;  ///< Of a size for which neither the header nor the cell gives one.
  };

  struct Row {
    std::optional<Seconds> time;  ///< Empty if the file has no times.
    std::optional<Bytes> used;    ///< Empty if the row says that it has no value.
  };

  TableLog(Table table, Layout layout, std::optional<Seconds> interval);

  /// Empty at the end of the file. Throws `UserError` for a cell that holds something unreadable.
  std::optional<Row> next_row();

  /// The size in a column of the current row, if there is such a column and it has a value.
  [[nodiscard]] std::optional<Bytes> size_in(std::optional<std::size_t> column) const;

  /// The time of a series' sample number `index`, in a file without times.
  [[nodiscard]] Seconds time_of_sample(std::int64_t index) const {
    return static_cast<double>(index) * interval_.value_or(0s);
  }

  [[nodiscard]] const Table& table() const { return table_; }

 private:
  void find_columns();

  Table table_;
  Layout layout_;
  std::optional<Seconds> interval_;
  int header_count_ = 0;
  std::optional<std::size_t> time_column_;
  std::optional<std::size_t> usage_column_;
  bool any_value_ = false;
};

}  // namespace oomcast::ingest
