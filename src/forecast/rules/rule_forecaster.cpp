#include "forecast/rules/rule_forecaster.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// Window lengths in buckets. Those over half the depth repeat at each scale, and so form one geometric series.
constexpr std::array<std::size_t, 11> window_lengths{8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64};

/// A series' habits are judged up to this many scales above a window, that is, over eight of its lengths.
constexpr std::size_t habit_scales = 3;

bool is_drift(const Trend& trend, const std::optional<TimeLeft>& left) {
  return trend.rate * 1h < threshold::drift_of_usage_per_hour * trend.level &&
         (!left || left->expected > threshold::drift_horizon);
}

/// Whether growth has gone on for long enough to speak of, in a series that is `age` old.
bool is_sustained(const Trend& trend, double samples, Seconds age, const std::optional<TimeLeft>& left) {
  if (left && trend.lasted >= left->expected) return true;
  if (trend.lasted < threshold::least_time && samples < threshold::young_samples) return false;
  return trend.lasted >= std::min(threshold::warm_up, threshold::least_share_of_series * age) ||
         (left && trend.lasted >= threshold::least_age_of_time_left * left->expected);
}

/// Whether growth has earned a warning that memory runs out in `left`.
bool convinces(const Trend& trend, double samples, Seconds left, Seconds loading_time) {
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
  const double youth = loading_time / trend.lasted;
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

  const auto finest = history_.buckets(0);
  const auto latest = finest.last(std::min<std::size_t>(finest.size(), threshold::settled_samples));
  Present present{.time = sample.time, .settled = std::ranges::min(latest, {}, &Bucket::low).low};
  believed_.clear();
  for (std::size_t scale = 0; scale < scales_.size(); ++scale) {
    // Between them, the newest buckets of the finer scales hold all that this scale has yet to see.
    present.highest = std::max(present.highest, history_.buckets(scale).back().high);
    for (const Window& window : scales_[scale].growing) {
      const Trend& trend = window.trend;
      const auto left = sample.limit ? std::optional(time_left(trend, present, *sample.limit)) : std::nullopt;
      if (is_drift(trend, left) || !is_sustained(trend, window.samples, history_.age(), left) ||
          is_habit(window, scale))
        continue;
      believed_.push_back({&window, left});
    }
  }
  if (believed_.empty()) {
    return {.verdict = history_.samples() < threshold::least_samples ? Verdict::unknown : Verdict::stable};
  }
  return consensus(sample.used);
}

/// Taking the window that warns first would take the one that errs most on the short side, so they are averaged.
Forecast RuleForecaster::consensus(Bytes used) const {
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
    const Trend& trend = belief.window->trend;
    const bool given_back = used < trend.level - trend.peak_above - trend.rise / 2;
    return !given_back && convinces(trend, belief.window->samples, mean.expected, loading_time_);
  });
  return forecast;
}

void RuleForecaster::examine(std::size_t scale) {
  const auto buckets = history_.buckets(scale);
  Scale& found = scales_[scale];
  found.habits.reset();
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

bool RuleForecaster::is_habit(const Window& window, std::size_t scale) {
  const Trend& trend = window.trend;
  for (std::size_t i = scale; i < std::min(scale + habit_scales + 1, scales_.size()); ++i) {
    auto& known = scales_[i].habits;
    const Habits& habits = known ? *known : known.emplace(find_habits(history_.buckets(i)));
    if (trend.rise < threshold::rise_over_tooth * habits.tooth &&
        trend.lasted < threshold::time_over_tooth * habits.tooth_time)
      return true;
    // What happens within a block does not move the blocks, and a straight line does not come about by chance.
    const bool moves_blocks = static_cast<double>(2 * blocks_per_window << i) > window.samples;
    if (moves_blocks && trend.spread < threshold::young_spread &&
        trend.rise < threshold::rise_over_noise * habits.noise)
      return true;
  }
  return false;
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
