#include "forecast/step_rule.hpp"

#include <algorithm>
#include <cmath>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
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
