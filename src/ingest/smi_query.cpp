#include "ingest/smi_query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"

namespace oomcast::ingest {
namespace {

constexpr std::size_t rows_ahead = 96;
/// nvidia-smi stamps each GPU's row as it gets to it. Rows closer than this share of the period are one round.
constexpr double round_share = 0.25;
constexpr std::size_t most_unnamed_gpus = 16;
/// nvidia-smi writes local time, which goes back an hour in autumn. Other steps back of more than this are errors.
constexpr Seconds clock_slack = 5min;
/// A clock goes back seldom. Twice within this many lines, it is the rows that are out of order.
constexpr std::int64_t lines_between_setbacks = 20;

}  // namespace

SmiQuery::SmiQuery(Table table, const LogOptions& options)
    : TableLog(std::move(table), {.time = "timestamp", .usage = usage_column, .unit = 1_MiB}, options.interval) {
  if (options.kind == Kind::host) {
    throw UserError(
        fmt::format("{} is an nvidia-smi log, which measures GPUs; leave out --kind", this->table().lines().name()));
  }
  while (ahead_.size() < rows_ahead) {
    auto row = read_row();
    if (!row) break;
    ahead_.push_back(std::move(*row));
  }
  unnamed_gpus_ = count_unnamed_gpus();
}

std::optional<SmiQuery::GpuRow> SmiQuery::read_row() {
  const auto row = next_row();
  if (!row) return std::nullopt;
  GpuRow result{.row = *row, .line = table().lines().line_number()};
  // What is free is the truth: `memory.total` includes what the driver reserves.
  const auto free = size_in(table().column("memory.free"));
  result.limit = free && row->used ? *free + *row->used : size_in(table().column("memory.total"));
  for (const std::string_view name : {"index", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id", "serial"}) {
    if (const auto column = table().column(name); column && result.id.empty()) result.id = table().cell(*column);
  }
  if (const auto column = table().column("name")) result.model = table().cell(*column);
  // These only help the model, so a cell that holds no number is simply unknown.
  const auto number_in = [&](std::string_view name) {
    const auto column = table().column(name);
    std::string_view cell = column ? table().cell(*column) : std::string_view();
    return to_number<float>(next_word(cell, " %"));
  };
  result.activity = {number_in("utilization.gpu"), number_in("temperature.gpu")};
  return result;
}

std::size_t SmiQuery::count_unnamed_gpus() const {
  std::vector<Seconds> gaps;
  for (std::size_t i = 1; i < ahead_.size(); ++i) {
    const auto& before = ahead_[i - 1].row.time;
    const auto& after = ahead_[i].row.time;
    if (!ahead_[i].id.empty() || !before || !after) return 1;
    gaps.push_back(*after - *before);
  }
  // With n GPUs, every nth gap is the period and the others are far shorter.
  for (std::size_t count = 2; count <= std::min(most_unnamed_gpus, gaps.size()); ++count) {
    Seconds shortest_between = Seconds::max();
    Seconds longest_within{};
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      if ((i + 1) % count == 0) {
        shortest_between = std::min(shortest_between, gaps[i]);
      } else {
        longest_within = std::max(longest_within, gaps[i]);
      }
    }
    if (longest_within < std::min<Seconds>(round_share * shortest_between, 1s)) return count;
  }
  return 1;
}

const Reading* SmiQuery::next() {
  while (true) {
    std::optional<GpuRow> row;
    if (ahead_.empty()) {
      row = read_row();
    } else {
      row = std::move(ahead_.front());
      ahead_.pop_front();
    }
    if (!row) return nullptr;
    Gpu& gpu = gpu_of(*row);
    const Seconds time = row->row.time ? elapsed(*row->row.time, row->line) : time_of_sample(gpu.rows);
    ++gpu.rows;
    if (!row->row.used) continue;
    gpu.reading.sample = {.time = time, .used = *row->row.used, .limit = row->limit, .activity = row->activity};
    return &gpu.reading;
  }
}

SmiQuery::Gpu& SmiQuery::gpu_of(const GpuRow& row) {
  const std::string id = row.id.empty() ? std::to_string(unnamed_rows_++ % unnamed_gpus_) : row.id;
  const auto [place, is_new] = gpus_.try_emplace(id);
  if (is_new) {
    if (gpus_.size() > most_gpus) {
      throw UserError(fmt::format("{} line {}: more than {} GPUs; check that the index column is nvidia-smi's own",
                                  table().lines().name(), row.line, most_gpus));
    }
    Series& series = place->second.reading.series;
    const bool is_index = to_number<std::uint8_t>(id).has_value();
    series = {.kind = Kind::gpu, .name = "gpu" + (is_index ? id : std::to_string(gpus_.size() - 1))};
    if (!is_index) series.labels["id"] = printable(id);
    if (!row.model.empty()) series.labels["model"] = printable(row.model);
  }
  return place->second;
}

Seconds SmiQuery::elapsed(Seconds stamp, std::int64_t line) {
  Seconds& origin = origin_ ? *origin_ : origin_.emplace(stamp);
  const Seconds back = latest_ - (stamp - origin);
  if (back > 1ms) {
    const bool again = clock_set_back_at_ > 0 && line - clock_set_back_at_ < lines_between_setbacks;
    const bool daylight_saving = std::chrono::abs(back - 1h) < clock_slack;
    if (again || (back > clock_slack && !daylight_saving)) {
      throw UserError(
          fmt::format("{} line {}: time goes back; sort the rows by timestamp, or give each run a file of its own",
                      table().lines().name(), line));
    }
    clock_set_back_at_ = line;
    origin -= daylight_saving ? std::max<Seconds>(back, 1h) : back;
  }
  // A date's distance from 1970 leaves rounding errors in the microseconds.
  latest_ = std::max<Seconds>(latest_, std::chrono::round<std::chrono::milliseconds>(stamp - origin));
  return latest_;
}

std::vector<std::string> SmiQuery::notices() const {
  auto notices = TableLog::notices();
  if (unnamed_gpus_ > 1) {
    notices.push_back(fmt::format("the log has no index column; its rows come {0} at a time and were read as {0} GPUs",
                                  unnamed_gpus_));
  } else if (unnamed_rows_ > 0 && !origin_) {
    notices.emplace_back("the log has neither an index nor a timestamp column and was read as one GPU");
  }
  if (clock_set_back_at_ > 0) {
    notices.push_back(
        fmt::format("the clock was set back at line {}; time was counted on from there", clock_set_back_at_));
  }
  return notices;
}

}  // namespace oomcast::ingest
