#include "ingest/log_reader.hpp"

#include <array>

#include "ingest/plain_series.hpp"
#include "ingest/smi_query.hpp"

namespace oomcast::ingest {

std::unique_ptr<LogReader> open_log(const std::filesystem::path& path, const LogOptions& options) {
  static constexpr std::array marks{PlainSeries::usage_column, SmiQuery::usage_column};
  Table table(path, marks, options.columns);
  if (table.column(SmiQuery::usage_column)) return std::make_unique<SmiQuery>(std::move(table), options);
  return std::make_unique<PlainSeries>(std::move(table), options);
}

}  // namespace oomcast::ingest
