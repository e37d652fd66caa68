#include "forecast/rules/steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/statistics.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

constexpr std::size_t most_step_points = 96;
constexpr std::size_t fewest_step_points = 3;
constexpr double farthest_step = 1e15;

/// Fits a level part and then a rising line to the points' lows, and returns the step at which the two meet.
std::int64_t start_of_rise(std::span<const StepPoint> points) {
  const auto step_at = [&](std::size_t i) { return static_cast<double>(points[i].step); };
  double start = step_at(0);
  double least_error = std::numeric_limits<double>::infinity();
  LineFit level;
  for (std::size_t split = 1; split + 2 <= points.size(); ++split) {
    level.add(0, points[split - 1].low.count());
    LineFit rise;
    for (std::size_t i = split; i < points.size(); ++i) rise.add(step_at(i), points[i].low.count());
    const double error = level.squared_error() + rise.squared_error();
    if (rise.slope() <= 0 || error >= least_error) continue;
    least_error = error;
    start = std::clamp(rise.x_at(level.mean_y()), step_at(0), step_at(split));
  }
  return std::llround(start);
}

/// Adds a sample to `points`, and returns whether it began a new step. A step count that has gone back belongs to
/// another run, so the earlier points are dropped.
bool add_step(std::vector<StepPoint>& points, std::int64_t step, const Sample& sample) {
  if (!points.empty() && step < points.back().step) points.clear();
  if (points.empty() || step > points.back().step) {
    points.push_back({step, sample.time, sample.used, sample.highest()});
    return true;
  }
  // A framework's first sample of a step was read when the previous step ended. Later samples come from any phase, and
  // may be lower only because the gradients have been freed.
  if (!is_framework(sample.source)) points.back().low = std::min(points.back().low, sample.used);
  points.back().high = std::max(points.back().high, sample.highest());
  return false;
}

Bytes gain_per_step(const StepPoint& from, const StepPoint& to) {
  return (to.low - from.low) / static_cast<double>(to.step - from.step);
}

/// There must be `steps_of_evidence` points.
double spread_of_steps(std::span<const StepPoint> points) {
  std::array<double, threshold::steps_of_evidence - 1> gains{};
  for (std::size_t i = 0; i < gains.size(); ++i) gains.at(i) = gain_per_step(points[i], points[i + 1]).count();
  return spread_of(gains);
}

bool gains_with_each_step(std::span<const StepPoint> points) {
  const Bytes mean = gain_per_step(points.front(), points.back());
  const Bytes lately = gain_per_step(points[points.size() - 3], points.back());
  return mean >= threshold::least_step_gain && lately >= threshold::pausing_gain * mean &&
         spread_of_steps(points) >= threshold::step_spread;
}

}  // namespace

void StepLog::add(const Sample& sample) {
  if (!sample.step || !add_step(points_, *sample.step, sample)) return;
  // Gaps are compared in proportion to their age.
  thin_to(points_, most_step_points, [now = *sample.step](const StepPoint& before, const StepPoint& after) {
    return static_cast<double>(after.step - before.step) / static_cast<double>(now - before.step);
  });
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
  // A pause that is still going on counts once it is longer than a step.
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

std::optional<Forecast> StepRule::observe(const Sample& sample) {
  if (!sample.step) return std::nullopt;
  const bool is_new_step = add_step(points_, *sample.step, sample);
  if (points_.size() > threshold::steps_of_evidence + 1) points_.erase(points_.begin());
  end_run_if_over(is_new_step);
  if (is_new_step || !run_) found_.reset();
  const Seconds pause = sample.time - points_.back().time;
  if (pause > threshold::longest_step_pause) return std::nullopt;
  // The forecast is kept until the next step, because validation or an exit does not show what that step would do.
  if (!found_) found_ = forecast_by_steps(sample);
  if (found_) found_->idle = pause;
  return found_;
}

std::optional<Forecast> StepRule::forecast_by_steps(const Sample& sample) {
  const auto points = rising_steps();
  if (points.empty()) return std::nullopt;
  const StepPoint& first = points.front();
  const StepPoint& last = points.back();
  const Seconds duration = last.time - first.time;
  if (duration <= 0s) return std::nullopt;
  RisingRun& run = run_ ? *run_ : run_.emplace(RisingRun{.start = first.time, .bottom = first.low});
  run.top = std::max(run.top, last.low);
  run.steps_without = 0;
  if (run.top - run.bottom < threshold::rise_over_tooth * freed_) return std::nullopt;

  const BytesPerSecond rate = (last.low - first.low) / duration;
  Forecast forecast{.verdict = Verdict::leak,
                    .growth = rate,
                    .lasted = points_.back().time - run.start,
                    .confidence = spread_of_steps(points) / static_cast<double>(points.size()),
                    .convincing = true};
  StepForecast& steps =
      forecast.steps.emplace(StepForecast{points_.back().step, first.step, gain_per_step(first, last)});
  if (sample.limit) {
    // The oldest point's height may be from before the first step, when the job was loading.
    Bytes above;
    for (const StepPoint& point : std::span(points_).subspan(1)) above = std::max(above, point.high - point.low);
    const Bytes top = points_.back().low + above;
    const Seconds left = at_least_zero(*sample.limit - top) / rate;
    const double error_factor = std::exp(threshold::least_rate_error);
    forecast.time_left = {left, left / error_factor, left * error_factor};
    // A queue that is filling gains with each step too, so the alert cannot be critical until the rise is large.
    forecast.is_tentative = run.top - run.bottom < threshold::least_age_of_time_left * (rate * left);
    steps.runs_out = steps.now + std::llround(std::ceil(rate * left / steps.growth));
  }
  return forecast;
}

/// The present step may not have reached its lowest usage yet, so the steps before it are tested too.
std::span<const StepPoint> StepRule::rising_steps() const {
  if (points_.size() < threshold::steps_of_evidence) return {};
  const std::span points(points_);
  if (gains_with_each_step(points.last(threshold::steps_of_evidence))) return points.last(threshold::steps_of_evidence);
  const auto finished = points.first(threshold::steps_of_evidence);
  return points.back().low >= finished.back().low && gains_with_each_step(finished) ? finished
                                                                                    : std::span<const StepPoint>();
}

void StepRule::end_run_if_over(bool is_new_step) {
  if (!run_) return;
  const Bytes rise = run_->top - run_->bottom;
  const bool is_undone = points_.back().low < run_->top - rise / 2;
  if (is_undone) freed_ = std::max(freed_, rise);
  if (is_undone || (is_new_step && ++run_->steps_without > threshold::steps_of_evidence)) run_.reset();
}

}  // namespace oomcast::forecast
