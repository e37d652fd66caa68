#include "ingest/plain_series.hpp"

#include <fmt/format.h>

namespace oomcast::ingest {
namespace {

constexpr std::string_view time_column = "t_s";

}  // namespace

PlainSeries::PlainSeries(Table table, const LogOptions& options)
    : TableLog(std::move(table), {.time = time_column, .usage = usage_column, .unit = Bytes(1)}, options.interval) {
  reading_.series.kind = options.kind.value_or(Kind::host);
  reading_.series.name = reading_.series.kind == Kind::host ? "job" : "gpu0";
}

const Reading* PlainSeries::next() {
  while (const auto row = next_row()) {
    const Seconds stamp = row->time.value_or(time_of_sample(rows_++));
    if (!row->used) continue;
    if (!origin_) {
      const auto column = table().column(time_column);
      const bool is_date = column && table().cell(*column).find(':') != std::string_view::npos;
      origin_ = is_date ? stamp : 0s;
    } else if (stamp - *origin_ < reading_.sample.time) {
      throw table().error(
          fmt::format("time goes back from {} s to {} s; sort the rows by t_s, or give each run a file of its own",
                      reading_.sample.time.count(), (stamp - *origin_).count()));
    }
    reading_.sample.time = stamp - *origin_;
    reading_.sample.used = *row->used;
    return &reading_;
  }
  return nullptr;
}

}  // namespace oomcast::ingest
