#include "forecast/step_log.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace oomcast::forecast {
namespace {

constexpr std::size_t most_step_points = 96;
constexpr std::size_t fewest_step_points = 3;
constexpr double farthest_step = 1e15;

/// The least-squares line through the points' lows, or the level one.
struct StepLine {
  double mean_step = 0;
  double mean_low = 0;
  double slope = 0;
  double error = 0;

  StepLine(std::span<const StepPoint> points, bool is_level) {
    const auto count = static_cast<double>(points.size());
    for (const StepPoint& point : points) {
      mean_step += static_cast<double>(point.step) / count;
      mean_low += point.low.count() / count;
    }
    double leverage = 0;
    double moment = 0;
    for (const StepPoint& point : points) {
      const double x = static_cast<double>(point.step) - mean_step;
      const double y = point.low.count() - mean_low;
      leverage += x * x;
      moment += x * y;
      error += y * y;
    }
    if (!is_level && leverage > 0) slope = moment / leverage;
    error -= slope * moment;
  }
};

/// Fits a level stretch and then a line, and returns the step at which the two meet.
std::int64_t start_of_rise(std::span<const StepPoint> points) {
  const auto first = static_cast<double>(points.front().step);
  double start = first;
  double least_error = std::numeric_limits<double>::infinity();
  for (std::size_t split = 1; split + 2 <= points.size(); ++split) {
    const StepLine level(points.first(split), true);
    const StepLine rise(points.subspan(split), false);
    if (rise.slope <= 0 || level.error + rise.error >= least_error) continue;
    least_error = level.error + rise.error;
    start = std::clamp(rise.mean_step - (rise.mean_low - level.mean_low) / rise.slope, first,
                       static_cast<double>(points[split].step));
  }
  return std::llround(start);
}

}  // namespace

bool add_step(std::vector<StepPoint>& points, std::int64_t step, const Sample& sample) {
  if (!points.empty() && step < points.back().step) points.clear();
  if (points.empty() || step > points.back().step) {
    points.push_back({step, sample.time, sample.used, sample.highest()});
    return true;
  }
  // A framework's first sample of a step was read as the step before it ended. Later ones are from any phase, and may
  // be lower only because the gradients have been freed.
  if (!is_framework(sample.source)) points.back().low = std::min(points.back().low, sample.used);
  points.back().high = std::max(points.back().high, sample.highest());
  return false;
}

void StepLog::add(const Sample& sample) {
  if (!sample.step || !add_step(points_, *sample.step, sample) || points_.size() <= most_step_points) return;
  // The point goes that leaves the smallest gap for its age.
  const auto gap_for_age = [&](std::size_t i) {
    return static_cast<double>(points_[i + 1].step - points_[i - 1].step) /
           static_cast<double>(points_.back().step - points_[i - 1].step);
  };
  std::size_t least = 1;
  for (std::size_t i = 2; i + 1 < points_.size(); ++i) least = gap_for_age(i) < gap_for_age(least) ? i : least;
  points_.erase(points_.begin() + static_cast<std::ptrdiff_t>(least));
}

std::optional<StepForecast> StepLog::in_steps(const Forecast& forecast, Seconds now) const {
  if (!forecast.growth) return std::nullopt;
  now -= forecast.idle;
  const auto since = [&](Seconds time) {
    return std::span(std::ranges::lower_bound(points_, time, {}, &StepPoint::time), points_.end());
  };
  const auto growing = since(now - forecast.lasted);
  if (growing.size() < fewest_step_points) return forecast.steps;
  // The forecaster's windows have a few fixed lengths, so the growth may be somewhat older than `lasted`.
  const std::size_t around = std::min(since(now - 2 * forecast.lasted).size() + 1, points_.size());
  StepForecast result;
  if (forecast.steps) result = *forecast.steps;
  result.began = start_of_rise(std::span(points_).last(around));
  if (forecast.steps) return result;

  const StepPoint& last = growing.back();
  // A pause that is not over yet counts, once it is longer than a step.
  const auto steps = static_cast<double>(last.step - growing.front().step);
  const Seconds step_time =
      std::max((last.time - growing.front().time) / steps, (now - growing.front().time) / (steps + 1));
  if (step_time <= 0s) return std::nullopt;
  result.now = last.step;
  result.growth = *forecast.growth * step_time;
  if (forecast.time_left)
    result.runs_out = last.step + std::llround(std::min(forecast.time_left->expected / step_time, farthest_step));
  return result;
}

}  // namespace oomcast::forecast
