#pragma once

#include <deque>
#include <map>
#include <string>

#include "ingest/table_log.hpp"

namespace oomcast::ingest {

/// The output of `nvidia-smi --query-gpu=... --format=csv`: one series for each GPU, in seconds from the first row.
class SmiQuery final : public TableLog {
 public:
  static constexpr std::string_view usage_column = "memory.used";
  static constexpr std::size_t most_gpus = 256;

  SmiQuery(Table table, const LogOptions& options);
  const Reading* next() override;
  [[nodiscard]] std::vector<std::string> notices() const override;

 private:
  struct GpuRow {
    Row row;
    std::optional<Bytes> limit;
    std::string id;  ///< Empty if no column tells the GPUs apart.
    std::string model;
    GpuActivity activity;
    std::int64_t line = 0;
  };

  struct Gpu {
    Reading reading;
    std::int64_t rows = 0;
  };

  std::optional<GpuRow> read_row();
  Gpu& gpu_of(const GpuRow& row);
  Seconds elapsed(Seconds stamp, std::int64_t line);
  [[nodiscard]] std::size_t count_unnamed_gpus() const;

  std::deque<GpuRow> ahead_;  ///< The first rows, read early to see how many GPUs take turns.
  std::map<std::string, Gpu> gpus_;
  std::size_t unnamed_gpus_ = 1;
  std::size_t unnamed_rows_ = 0;
  std::optional<Seconds> origin_;
  Seconds latest_{};
  std::int64_t clock_set_back_at_ = 0;
};

}  // namespace oomcast::ingest
