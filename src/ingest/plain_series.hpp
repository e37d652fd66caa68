#pragma once

#include "ingest/table_log.hpp"

namespace oomcast::ingest {

/// One series as CSV with the header `t_s,used_bytes`. Seconds are kept as they are; dates count from the first.
class PlainSeries final : public TableLog {
 public:
  static constexpr std::string_view usage_column = "used_bytes";

  PlainSeries(Table table, const LogOptions& options);
  const Reading* next() override;

 private:
  Reading reading_;
  std::int64_t rows_ = 0;
  std::optional<Seconds> origin_;
};

}  // namespace oomcast::ingest
