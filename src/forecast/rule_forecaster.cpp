#include "forecast/rule_forecaster.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forecast/habits.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// Window lengths in buckets. Those over half the depth repeat at each scale, and so form one geometric series.
constexpr std::array<std::size_t, 11> window_lengths{8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64};

/// A series' habits are judged up to this many scales above a window, that is, over eight of its lengths.
constexpr std::size_t habit_scales = 3;

/// Whether growth is large enough to speak of.
bool is_large(const Trend& trend, const Sample& sample) {
  Bytes noticeable = threshold::least_rise_of_usage * trend.level;
  Bytes floor = threshold::least_rise;
  bool far_off = true;
  if (sample.limit) {
    const Bytes headroom = at_least_zero(*sample.limit - trend.level);
    noticeable = std::min(noticeable, threshold::least_rise_of_headroom * headroom);
    floor = std::min(floor, threshold::least_rise_of_limit * *sample.limit);
    far_off = headroom / trend.rate > threshold::drift_horizon;
  }
  const bool drift = far_off && trend.rate * 1h < threshold::drift_of_usage_per_hour * trend.level;
  return trend.rise >= std::max(noticeable, floor) && !drift;
}

/// Whether growth has gone on for long enough to speak of, in a series that is `age` old.
bool is_sustained(const Trend& trend, double samples, Seconds age, const std::optional<TimeLeft>& left) {
  if (left && trend.lasted >= left->expected) return true;
  if (trend.lasted < threshold::least_time && samples < threshold::young_samples) return false;
  return trend.lasted >= std::min(threshold::warm_up, threshold::least_share_of_series * age) ||
         (left && trend.lasted >= threshold::least_age_of_time_left * left->expected);
}

/// Whether growth has earned a warning that memory runs out in `left`.
bool convinces(const Trend& trend, double samples, Seconds left) {
  const bool levels_off_in_time = trend.yet_to_come && *trend.yet_to_come < trend.rate * left;
  if (levels_off_in_time || trend.resting) return false;
  const double reach = std::clamp(threshold::even_rise_share * (trend.level / trend.rise), threshold::least_reach,
                                  threshold::most_reach);
  const Seconds horizon =
      std::min(reach * trend.lasted, threshold::first_horizon + threshold::horizon_per_age * trend.lasted);
  if (trend.lasted >= threshold::warm_up && trend.spread >= threshold::convincing_spread && left <= horizon)
    return true;

  // Growth that has not proved itself by age warns only if it is straight and waiting would cost the user.
  if (trend.spread < threshold::young_spread || left > threshold::last_call) return false;
  if (trend.lasted >= threshold::imminent * left) return true;
  const double youth = threshold::loading_time / trend.lasted;
  return samples >= threshold::young_samples &&
         trend.lasted >= std::max(threshold::least_age_of_time_left, youth * std::sqrt(youth)) * left;
}

/// A score that rises with the straightness of the growth and with the number of samples that show it.
double confidence_in(const Trend& trend, double samples) {
  return trend.spread / (blocks_per_window - 1) * samples / (samples + blocks_per_window);
}

}  // namespace

Forecast RuleForecaster::observe(const Sample& sample) {
  const std::size_t changed = history_.add(sample);
  scales_.resize(history_.scales());
  for (std::size_t scale = 0; scale < changed; ++scale) examine(scale);

  believed_.clear();
  for (std::size_t scale = 0; scale < scales_.size(); ++scale) {
    for (const Window& window : scales_[scale].growing) {
      const Trend& trend = window.trend;
      const double margin = trend.spread < threshold::young_spread ? threshold::ragged_rise_over_usual_fall
                                                                   : threshold::rise_over_usual_fall;
      if (trend.rise < margin * usual_fall_around(scale) || !is_large(trend, sample)) continue;
      const auto left = sample.limit ? std::optional(time_left(trend, sample.time, *sample.limit)) : std::nullopt;
      if (is_sustained(trend, window.samples, history_.age(), left)) believed_.push_back({&window, left});
    }
  }
  if (believed_.empty()) {
    return {.verdict = history_.samples() < threshold::least_samples ? Verdict::unknown : Verdict::stable};
  }
  return consensus();
}

/// Taking the window that warns first would take the one that errs most on the short side, so they are averaged.
Forecast RuleForecaster::consensus() const {
  Forecast forecast{.verdict = Verdict::leak};
  double total = 0;
  for (const auto& [window, left] : believed_) total += window->weight;

  BytesPerSecond rate;
  TimeLeft mean;
  for (const auto& [window, left] : believed_) {
    const double share = window->weight / total;
    rate += share * window->trend.rate;
    if (left)
      mean = {mean.expected + share * left->expected, mean.low + share * left->low, mean.high + share * left->high};
    forecast.lasted = std::max(forecast.lasted, window->trend.lasted);
    forecast.confidence = std::max(forecast.confidence.value_or(0), confidence_in(window->trend, window->samples));
  }
  forecast.growth = rate;
  if (!believed_.front().left) return forecast;
  forecast.time_left = mean;
  forecast.convincing = std::ranges::any_of(believed_, [&](const Belief& belief) {
    return convinces(belief.window->trend, belief.window->samples, mean.expected);
  });
  return forecast;
}

void RuleForecaster::examine(std::size_t scale) {
  const auto buckets = history_.buckets(scale);
  Scale& found = scales_[scale];
  found.usual_fall = usual_fall(buckets);
  found.growing.clear();
  for (const std::size_t wanted : window_lengths) {
    if (scale > 0 && wanted <= History::depth / 2) continue;
    // The last window is all there is so far, so that growth from the very start is seen whole.
    const std::size_t length = std::min(wanted, buckets.size());
    if (scale > 0 && length <= History::depth / 2) break;
    if (const auto trend = find_trend(buckets.last(length))) {
      const auto samples = static_cast<double>(length << scale);
      const double merit = trend->spread + threshold::spread_per_doubling * std::log2(samples);
      found.growing.push_back({*trend, samples, std::exp(threshold::merit_sharpness * merit)});
    }
    if (length == buckets.size()) break;
  }
}

Bytes RuleForecaster::usual_fall_around(std::size_t scale) const {
  Bytes fall;
  for (std::size_t i = scale; i < std::min(scale + habit_scales + 1, scales_.size()); ++i) {
    fall = std::max(fall, scales_[i].usual_fall);
  }
  return fall;
}

std::vector<double> RuleForecaster::save() const { return history_.save(); }

bool RuleForecaster::restore(std::span<const double> state) {
  auto history = History::restore(state);
  if (!history) return false;
  history_ = std::move(*history);
  scales_.resize(history_.scales());
  for (std::size_t scale = 0; scale < scales_.size(); ++scale) examine(scale);
  return true;
}

}  // namespace oomcast::forecast
