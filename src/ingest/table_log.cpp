#include "ingest/table_log.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "core/unit_text.hpp"

namespace oomcast::ingest {

TableLog::TableLog(Table table, Layout layout, std::optional<Seconds> interval)
    : table_(std::move(table)), layout_(layout), interval_(interval) {
  find_columns();
}

void TableLog::find_columns() {
  header_count_ = table_.header_count();
  time_column_ = table_.column(layout_.time);
  usage_column_ = table_.column(layout_.usage);
  if (!usage_column_) throw table_.error("a log of another kind begins here; analyze the two separately");
  if (!time_column_ && !interval_) {
    throw UserError(
        fmt::format("{} has no time column ({}); give the sampling period with --interval, for example --interval 1s",
                    table_.lines().name(), layout_.time));
  }
}

std::optional<TableLog::Row> TableLog::next_row() {
  while (table_.next_row()) {
    if (header_count_ != table_.header_count()) find_columns();
    Row row;
    if (time_column_) {
      const std::string_view cell = table_.cell(*time_column_);
      row.time = read_timestamp(cell, table_.decimal_comma());
      if (!row.time && is_missing(cell)) {
        table_.skip_row();
        continue;
      }
      if (!row.time) {
        throw table_.error(fmt::format(
            "{} is not a time; write seconds, or a date with the year first as in 2025/03/30 19:24:56", excerpt(cell)));
      }
    }
    row.used = size_in(usage_column_);
    if (!row.used) table_.skip_row();
    any_value_ = any_value_ || row.used;
    return row;
  }
  if (!any_value_) {
    throw UserError(fmt::format("{} has no samples ({}); check that the logger ran and that its rows match the header",
                                table_.lines().name(), table_.skipped().value_or("nothing follows the header")));
  }
  return std::nullopt;
}

std::optional<Bytes> TableLog::size_in(std::optional<std::size_t> column) const {
  if (!column) return std::nullopt;
  const std::string_view unit_name = table_.unit(*column);
  const auto unit = unit_name.empty() ? layout_.unit : size_unit(unit_name);
  if (!unit)
    throw table_.error(fmt::format("the header's unit {} is not a size; use MiB or bytes", excerpt(unit_name)));
  const std::string_view cell = table_.cell(*column);
  const auto size = read_size(cell, *unit, table_.decimal_comma());
  if (size || is_missing(cell)) return size;
  throw table_.error(fmt::format("{} is not a size; write a number that is not negative, without thousands separators",
                                 excerpt(cell)));
}

std::vector<std::string> TableLog::notices() const {
  std::vector<std::string> notices;
  if (auto skipped = table_.skipped()) notices.push_back(std::move(*skipped));
  if (time_column_ && interval_) notices.emplace_back("--interval was not used: the file has times of its own");
  return notices;
}

}  // namespace oomcast::ingest
