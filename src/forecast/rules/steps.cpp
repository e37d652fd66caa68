#include "forecast/rules/steps.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "forecast/thresholds.hpp"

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

namespace {

Bytes gain_per_step(const StepPoint& from, const StepPoint& to) {
  return (to.low - from.low) / static_cast<double>(to.step - from.step);
}

/// As `Trend::spread`.
double spread_of_steps(std::span<const StepPoint> points) {
  double total = 0;
  double squares = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double gain = gain_per_step(points[i - 1], points[i]).count();
    total += gain;
    squares += gain * gain;
  }
  return total > 0 ? total * total / squares : 0;
}

bool gains_with_each_step(std::span<const StepPoint> points) {
  const Bytes mean = gain_per_step(points.front(), points.back());
  const Bytes lately = gain_per_step(points[points.size() - 3], points.back());
  return mean >= threshold::least_step_gain && lately >= threshold::resting_block * mean &&
         spread_of_steps(points) >= threshold::step_spread;
}

}  // namespace

std::optional<Forecast> StepRule::observe(const Sample& sample) {
  if (!sample.step) return std::nullopt;
  const bool is_new_step = add_step(points_, *sample.step, sample);
  if (points_.size() > threshold::steps_of_evidence + 1) points_.erase(points_.begin());
  end_climb_if_over(is_new_step);
  if (is_new_step || !climb_) found_.reset();
  const Seconds silence = sample.time - points_.back().time;
  if (silence > threshold::step_silence) return std::nullopt;
  // Validation or the job's exit says nothing of what the next step would do.
  if (!found_) found_ = judge(sample);
  if (found_) found_->idle = silence;
  return found_;
}

std::optional<Forecast> StepRule::judge(const Sample& sample) {
  const auto points = rising_steps();
  if (points.empty()) return std::nullopt;
  const StepPoint& first = points.front();
  const StepPoint& last = points.back();
  const Seconds duration = last.time - first.time;
  if (duration <= 0s) return std::nullopt;
  Climb& climb = climb_ ? *climb_ : climb_.emplace(Climb{.start = first.time, .foot = first.low});
  climb.top = std::max(climb.top, last.low);
  climb.steps_without = 0;
  if (climb.top - climb.foot < threshold::rise_over_tooth * given_back_) return std::nullopt;

  const BytesPerSecond rate = (last.low - first.low) / duration;
  const auto gains = static_cast<double>(points.size() - 1);
  Forecast forecast{.verdict = Verdict::leak,
                    .growth = rate,
                    .lasted = points_.back().time - climb.start,
                    .confidence = spread_of_steps(points) / (gains + 1),
                    .convincing = true};
  StepForecast& steps =
      forecast.steps.emplace(StepForecast{points_.back().step, first.step, gain_per_step(first, last)});
  if (sample.limit) {
    // The oldest point's height may be from before the first step, when the job was loading.
    Bytes above;
    for (const StepPoint& point : std::span(points_).subspan(1)) above = std::max(above, point.high - point.low);
    const Bytes top = points_.back().low + above;
    const Seconds left = at_least_zero(*sample.limit - top) / rate;
    const double doubt = std::exp(threshold::least_rate_error);
    forecast.time_left = {left, left / doubt, left * doubt};
    forecast.is_tentative = climb.top - climb.foot < threshold::least_age_of_time_left * (rate * left);
    steps.runs_out = steps.now + std::llround(std::ceil(rate * left / steps.growth));
  }
  return forecast;
}

/// The step under way may not have shown its low yet, so the steps before it get a hearing too.
std::span<const StepPoint> StepRule::rising_steps() const {
  if (points_.size() < threshold::steps_of_evidence) return {};
  const std::span points(points_);
  if (gains_with_each_step(points.last(threshold::steps_of_evidence))) return points.last(threshold::steps_of_evidence);
  const auto finished = points.first(threshold::steps_of_evidence);
  return points.back().low >= finished.back().low && gains_with_each_step(finished) ? finished
                                                                                    : std::span<const StepPoint>();
}

void StepRule::end_climb_if_over(bool is_new_step) {
  if (!climb_) return;
  const Bytes rise = climb_->top - climb_->foot;
  const bool is_undone = points_.back().low < climb_->top - rise / 2;
  if (is_undone) given_back_ = std::max(given_back_, rise);
  if (is_undone || (is_new_step && ++climb_->steps_without > threshold::steps_of_evidence)) climb_.reset();
}

}  // namespace oomcast::forecast
