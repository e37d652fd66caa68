#include "forecast/model/features.hpp"

#include <algorithm>
#include <cmath>

#include "base/statistics.hpp"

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

/// Before three minutes, a window shows only the job loading.
constexpr std::size_t fewest_cells = 18;
/// The recent peak is that of the last 20 minutes.
constexpr std::size_t peak_cells = 120;
/// The headroom is at least this share of the limit, so that the noise of a full card is not magnified without bound.
constexpr float least_headroom = 0.002F;
constexpr std::size_t rolling_points = 5;
/// Greater ages make no difference to the model.
constexpr Seconds oldest_age = 12h;

// All inputs go through a signed logarithm, which is linear up to about 1. These factors set what counts as small.

/// For sizes, as shares of the headroom.
constexpr float size_gain = 30;
/// For rates, in headrooms an hour.
constexpr float rate_gain = 4;
constexpr double path_gain = 10;

/// How far the context looks back, as a scale and a number of its points: from 2 minutes to 6 hours.
constexpr std::array<std::pair<std::size_t, std::size_t>, 8> lookbacks{
    {{0, 12}, {0, 30}, {0, 59}, {1, 18}, {1, 32}, {1, 59}, {2, 24}, {2, 59}}};

/// A series at one scale. Sizes are in headrooms above the present usage.
struct ScaleView {
  std::size_t first = 0;  ///< The points before it are older than the series.
  float points_per_hour = 0;
  std::array<Cell, window_points> points;
  std::array<float, window_points> floor{};  ///< The lowest usage from each point on: memory that was never freed.
};

Cell merged(std::span<const Cell> cells) {
  Cell sum{.low = cells.front().low, .high = cells.front().high, .limit = cells.back().limit};
  for (const Cell& cell : cells) {
    sum.low = std::min(sum.low, cell.low);
    sum.high = std::max(sum.high, cell.high);
    sum.mean += cell.mean - cells.front().mean;  // Summing differences preserves a float's precision.
    sum.samples += cell.samples > 0 ? 1 : 0;
    sum.utilization += cell.utilization;
  }
  const auto count = static_cast<float>(cells.size());
  return {sum.low,
          cells.front().mean + sum.mean / count,
          sum.high,
          sum.limit,
          sum.samples / count,
          sum.utilization / count,
          cells.back().temperature};
}

ScaleView view_of(std::span<const Cell> cells, std::size_t width, float headroom) {
  const Cell& now = cells.back();
  ScaleView view{.first = window_points,
                 .points_per_hour = static_cast<float>(1h / cell_time) / static_cast<float>(width)};
  for (float floor = 0; view.first > 0 && !cells.empty();
       cells = cells.first(cells.size() - std::min(width, cells.size()))) {
    Cell& point = view.points.at(--view.first) = merged(cells.last(std::min(width, cells.size())));
    for (float* size : {&point.low, &point.mean, &point.high}) *size = (*size - now.mean) / headroom;
    point.limit = point.limit > 0 ? (point.limit - now.limit) / headroom : 0;
    view.floor.at(view.first) = floor = std::min(floor, point.low);
  }
  return view;
}

/// The floor's rate from point `i` until now, in headrooms an hour.
float floor_rate(const ScaleView& view, std::size_t i) {
  const std::size_t distance = std::max<std::size_t>(window_points - 1 - i, 1);
  return (view.floor.back() - view.floor.at(i)) * view.points_per_hour / static_cast<float>(distance);
}

std::pair<float, float> rolling_mean_and_deviation(std::span<const Cell> points) {
  const auto count = static_cast<float>(points.size());
  float mean = 0;
  for (const Cell& point : points) mean += point.mean / count;
  float variance = 0;
  for (const Cell& point : points) variance += (point.mean - mean) * (point.mean - mean) / count;
  return {mean, std::sqrt(variance)};
}

void write_channels(const ScaleView& view, std::span<float> window) {
  const auto points = std::span(view.points);
  const auto [lowest, highest] = std::ranges::minmax(points.subspan(view.first), {}, &Cell::mean);
  const float range = highest.mean - lowest.mean + 1 / size_gain;
  const float per_hour = rate_gain * view.points_per_hour;
  std::fill_n(window.begin(), view.first * channel_count, 0.0F);
  float ceiling = points[view.first].high;
  for (std::size_t i = view.first; i < window_points; ++i) {
    const Cell& point = points[i];
    const std::size_t before = std::max(i, view.first + 1) - 1;
    const std::size_t rolled = std::min(rolling_points, i + 1 - view.first);
    const auto [mean, deviation] = rolling_mean_and_deviation(points.subspan(i + 1 - rolled, rolled));
    const float record = std::max(0.0F, point.high - ceiling);
    ceiling += record;
    const std::array<float, channel_count> channels{size_gain * point.mean,
                                                    per_hour * (point.mean - points[before].mean),
                                                    size_gain * mean,
                                                    size_gain * deviation,
                                                    size_gain * (point.mean - point.low),
                                                    size_gain * (point.high - point.mean),
                                                    size_gain * view.floor.at(i),
                                                    per_hour * (view.floor.at(i) - view.floor.at(before)),
                                                    rate_gain * floor_rate(view, i),
                                                    per_hour * record,
                                                    size_gain * ceiling,
                                                    4 * point.mean / range,
                                                    size_gain * point.limit,
                                                    1 + 2 * point.samples,
                                                    point.utilization * point.utilization,
                                                    point.temperature * point.temperature};
    std::ranges::copy(channels, window.subspan(i * channel_count).begin());
  }
}

/// The rates of the floor and of the least-squares line from point `first` on, and over how many points the floor's
/// rise is spread.
std::array<float, 3> growth_since(const ScaleView& view, std::size_t first) {
  const float middle = static_cast<float>(first + window_points - 1) / 2;
  auto line = LineFit<float>::centred();
  float squares = 0;
  for (std::size_t i = first; i < window_points; ++i) {
    line.add(static_cast<float>(i) - middle, view.points.at(i).mean);
    const float gain = i > first ? view.floor.at(i) - view.floor.at(i - 1) : 0;
    squares += gain * gain;
  }
  // `slope` and `spread_of` round differently, so with them training would not reproduce the built-in model.
  const float rise = view.floor.back() - view.floor.at(first);
  const float variation = line.x_variation();
  return {rate_gain * floor_rate(view, first),
          variation > 0 ? rate_gain * view.points_per_hour * line.covariation() / variation : 0,
          squares > 0 ? rise * rise / squares : 0};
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
  // Old cells are dropped a few minutes' worth at a time, so that the rest are seldom moved.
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

float Normalization::encode(Bytes used) const {
  const double size = path_gain * ((used - level) / headroom);
  return static_cast<float>(std::copysign(std::log1p(std::abs(size)), size));
}

Bytes Normalization::decode(float value) const {
  return level + headroom * (std::copysign(std::expm1(std::abs(value)), value) / path_gain);
}

std::optional<Normalization> make_input(const Grid& grid, Kind kind, Input& input) {
  const auto cells = grid.cells();
  if (cells.size() < fewest_cells) return std::nullopt;
  const Cell& now = cells.back();
  const Cell recent = merged(cells.last(std::min(peak_cells, cells.size())));
  if (now.limit <= now.high) return std::nullopt;
  const float headroom = std::max(now.limit - recent.high, least_headroom * now.limit);

  const std::array<float, context_count - 3 * lookbacks.size()> facts{
      static_cast<float>(std::min(grid.age(), oldest_age) / 5min),
      kind == Kind::gpu ? 3.0F : 0.0F,
      4 * recent.samples,
      4 * now.mean / headroom,
      size_gain * (recent.high - now.mean) / headroom,
      size_gain * (now.mean - recent.low) / headroom,
      size_gain * (now.high - now.mean) / headroom,
      10 * now.mean / now.limit};
  auto* context = std::ranges::copy(facts, input.context.begin()).out;
  for (std::size_t scale = 0; scale < scale_count; ++scale) {
    const ScaleView view = view_of(cells, cells_per_point.at(scale), headroom);
    write_channels(view, std::span(input.windows).subspan(scale * window_points * channel_count));
    for (const auto& [of_scale, points] : lookbacks) {
      if (of_scale == scale)
        context = std::ranges::copy(growth_since(view, std::max(view.first, window_points - 1 - points)), context).out;
    }
  }
  fastest_kernels().compress(input.windows.data(), input.windows.size());
  fastest_kernels().compress(input.context.data(), input.context.size());
  return Normalization{Bytes(now.mean), Bytes(headroom)};
}

}  // namespace oomcast::forecast
