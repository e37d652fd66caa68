#include "forecast/model/grid.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::forecast {
namespace {

/// Samples up to three minutes apart are joined by a line. Across a longer gap that would invent a perfect ramp.
constexpr std::size_t longest_bridge = 18;
constexpr double most_cells = 1e15;

constexpr std::array cell_fields{&Cell::low,     &Cell::mean,        &Cell::high,       &Cell::limit,
                                 &Cell::samples, &Cell::utilization, &Cell::temperature};

float masked_percent(std::optional<float> value) { return value ? 1 + std::clamp(*value / 100, 0.0F, 1.0F) : 0; }

Cell cell_of(const Sample& sample) {
  const auto narrow = [](Bytes size) { return static_cast<float>(size.count()); };
  return {.low = narrow(sample.used),
          .mean = narrow(sample.used),
          .high = narrow(sample.highest()),
          .limit = narrow(sample.limit.value_or(Bytes())),
          .samples = 1,
          .utilization = masked_percent(sample.activity.utilization_percent),
          .temperature = masked_percent(sample.activity.temperature_c)};
}

}  // namespace

bool Grid::add(const Sample& sample) {
  if (count_ == 0) origin_ = sample.time;
  // Rounding puts a cell's edges between the ticks of a sampler whose period is a multiple of `cell_time`.
  const auto place = static_cast<std::size_t>(std::clamp((sample.time - origin_) / cell_time + 0.5, 0.0, most_cells));
  Cell cell = cell_of(sample);
  if (place < count_) {
    const Cell& before = cells_.back();
    cell.samples += before.samples;
    cell.low = std::min(cell.low, before.low);
    cell.mean = before.mean + (cell.mean - before.mean) / cell.samples;
    cell.high = std::max(cell.high, before.high);
    cells_.back() = cell;
    return false;
  }
  if (place > count_) fill(place - count_, cell);
  // Old cells go a few minutes' worth at a time, so that the rest are seldom moved.
  if (cells_.size() >= kept_ && cells_.size() - kept_ >= window_points)
    cells_.erase(cells_.begin(), cells_.end() - static_cast<std::ptrdiff_t>(kept_));
  cells_.push_back(cell);
  count_ = place + 1;
  return true;
}

void Grid::fill(std::size_t missing, const Cell& next) {
  Cell cell = cells_.back();
  const float gain = missing <= longest_bridge ? (next.mean - cell.mean) / static_cast<float>(missing + 1) : 0;
  const float from = cell.mean;
  cell.samples = 0;
  for (std::size_t i = 1; i <= std::min(missing, kept_); ++i) {
    cell.low = cell.mean = cell.high = from + gain * static_cast<float>(i);
    cells_.push_back(cell);
  }
}

std::vector<double> Grid::save() const {
  std::vector<double> state{origin_.count(), static_cast<double>(count_)};
  for (const Cell& cell : cells_) {
    for (const auto field : cell_fields) state.push_back(cell.*field);
  }
  return state;
}

std::optional<Grid> Grid::restore(std::span<const double> state) {
  if (state.size() % cell_fields.size() != 2 || state[1] < 0 || state[1] > most_cells) return std::nullopt;
  Grid grid;
  grid.origin_ = Seconds(state[0]);
  grid.count_ = static_cast<std::size_t>(state[1]);
  grid.cells_.resize(state.size() / cell_fields.size());
  if (grid.cells_.size() > grid.count_ || grid.cells_.size() < std::min(grid.count_, reach)) return std::nullopt;
  auto number = state.begin() + 2;
  for (Cell& cell : grid.cells_) {
    for (const auto field : cell_fields) cell.*field = static_cast<float>(*number++);
  }
  return grid;
}

}  // namespace oomcast::forecast
