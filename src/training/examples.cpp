#include "training/examples.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "forecast/model/features.hpp"
#include "training/generator.hpp"

namespace oomcast::training {
namespace {

using forecast::Cell;
using forecast::Grid;

/// The mean time between examples, while usage rises and while it does not. The choice depends only on the past, so it
/// does not bias the probabilities that the network learns.
constexpr Seconds rising_interval = 8min;
constexpr Seconds quiet_interval = 80min;
constexpr float notable_rise_of_headroom = 0.08F;
/// Examples are taken more sparsely from a longer trace, so that it does not dominate.
constexpr Seconds longest_weight = 20h;

constexpr double share_of_own_traces = 0.5;
constexpr double share_of_fast_leaks = 0.2;
constexpr Seconds fast_leak = 3min;
constexpr Seconds usual_leak = 30min;

bool has_risen_lately(std::span<const Cell> cells) {
  const Cell& now = cells.back();
  return std::ranges::any_of(std::array<Seconds, 3>{5min, 15min, 40min}, [&](Seconds ago) {
    const Cell& then =
        cells[cells.size() - std::min(cells.size(), static_cast<std::size_t>(ago / forecast::cell_time))];
    return now.mean - then.mean > notable_rise_of_headroom * (now.limit - now.mean);
  });
}

float log_time(Seconds time) {
  return static_cast<float>(std::log(std::max(time, forecast::cell_time) / forecast::time_unit));
}

void set_paths(std::span<const Cell> future, const forecast::Normalization& normalization, Target& target) {
  for (std::size_t scale = 0; scale < forecast::scale_count; ++scale) {
    const std::size_t width = forecast::cells_per_point.at(scale);
    const std::size_t known = target.known_points.at(scale) = std::min(forecast::path_points, future.size() / width);
    for (std::size_t point = 0; point < known; ++point) {
      Bytes sum;
      for (const Cell& cell : future.subspan(point * width, width)) sum += Bytes(cell.mean);
      target.paths.at(scale).at(point) = normalization.encode(sum / static_cast<double>(width));
    }
  }
}

Trace any_trace(std::span<const Trace> own, Random& random) {
  const bool leaks = random.chance(0.5);
  const Seconds least_time = random.chance(share_of_fast_leaks) ? fast_leak : usual_leak;
  if (own.empty() || !random.chance(share_of_own_traces))
    return leaks ? leaking_trace(least_time, random) : healthy_trace(random);
  Trace trace = own[random.below(own.size())];
  if (trace.onset) return trace;
  // A healthy run that is far from its limit, as most are, teaches little.
  if (!trace.samples.back().limit || random.chance(0.5)) set_limit(trace, random);
  return leaks ? with_leak(trace, least_time, random).value_or(trace) : trace;
}

}  // namespace

void add_examples(const Trace& trace, Random& random, std::vector<Example>& examples) {
  struct Pending {
    std::size_t cells_before;
    forecast::Normalization normalization;
  };
  std::vector<Pending> pending;
  Grid grid(static_cast<std::size_t>(trace.end() / forecast::cell_time) + 2);
  const double thinning = std::max(1.0, trace.end() / longest_weight);
  Seconds last{};
  for (const Sample& sample : trace.samples) {
    if (!grid.add(sample)) continue;
    const Seconds pace = has_risen_lately(grid.cells()) ? rising_interval : quiet_interval;
    if (!random.chance((sample.time - std::exchange(last, sample.time)) / (thinning * pace))) continue;
    Example& example = examples.emplace_back();
    const auto normalization = make_input(grid, trace.kind, example.input);
    if (!normalization) {
      examples.pop_back();
      continue;
    }
    pending.push_back({grid.count(), *normalization});
    const Seconds left = trace.end() - sample.time;
    if (trace.onset && sample.time > *trace.onset && left <= forecast::exhaustion_horizon)
      example.target = {.runs_out = true, .time_left = log_time(left), .age = log_time(sample.time - *trace.onset)};
  }
  auto example = examples.end() - std::ssize(pending);
  for (const auto& [cells_before, normalization] : pending)
    set_paths(grid.cells().subspan(cells_before), normalization, example++->target);
}

std::vector<Example> make_examples(std::size_t count, std::span<const Trace> own, Random random) {
  constexpr std::size_t room_for_last_trace = 256;
  std::vector<Example> examples;
  examples.reserve(count + room_for_last_trace);
  while (examples.size() < count) add_examples(any_trace(own, random), random, examples);
  examples.resize(count);
  return examples;
}

}  // namespace oomcast::training
