#include "forecast/rules/rule_forecaster.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "base/statistics.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

/// A window is cut into this many blocks. A leak shows in the blocks' minima, which spikes do not move.
constexpr std::size_t blocks_per_window = 8;
constexpr std::size_t gain_count = blocks_per_window - 1;
using Blocks = std::array<Bucket, blocks_per_window>;
using Gains = std::array<double, gain_count>;

/// The two-sided 80% point of the normal distribution.
constexpr double z80 = 1.28;

/// Block `index` of a window. Its mean leaves out the lowest and the highest bucket, so that neither a dip nor a spike
/// moves it.
Bucket block_of(std::span<const Bucket> window, std::size_t index) {
  const std::size_t first = index * window.size() / blocks_per_window;
  const auto part = window.subspan(first, (index + 1) * window.size() / blocks_per_window - first);
  Bucket block = part.front();
  Bytes least = block.mean;
  Bytes most = block.mean;
  for (const Bucket& bucket : part.subspan(1)) {
    block.extend(bucket);
    block.mean += bucket.mean;
    least = std::min(least, bucket.mean);
    most = std::max(most, bucket.mean);
  }
  const auto count = static_cast<double>(part.size());
  block.mean = count > 2 ? (block.mean - least - most) / (count - 2) : block.mean / count;
  return block;
}

/// The smallest rise that counts, for a series with the usage and limit of `newest`.
Bytes noticeable_rise(const Bucket& newest) {
  const Bytes of_usage = threshold::least_rise_of_usage * newest.low;
  if (newest.limit == Bytes()) return std::max(of_usage, threshold::least_rise);
  return std::max(std::min(of_usage, threshold::least_rise_of_headroom * (newest.limit - newest.low)),
                  std::min(threshold::least_rise, threshold::least_rise_of_limit * newest.limit));
}

/// Cuts a window into blocks, unless its ends and its middle already show that it does not rise throughout. That test
/// rules out most windows at a fraction of the cost.
std::optional<Blocks> rising_blocks(std::span<const Bucket> window, Bytes least_rise) {
  const Bucket first = block_of(window, 0);
  const Bucket last = block_of(window, blocks_per_window - 1);
  if (last.low <= first.low || std::max(last.low - first.low, last.mean - first.mean) < least_rise) return std::nullopt;
  const Bucket middle = block_of(window, blocks_per_window / 2);
  const auto rises = [&](Bytes Bucket::* field) { return first.*field < middle.*field && middle.*field < last.*field; };
  if (!rises(&Bucket::low) && !rises(&Bucket::mean)) return std::nullopt;
  return Blocks{first,  block_of(window, 1), block_of(window, 2), block_of(window, 3),
                middle, block_of(window, 5), block_of(window, 6), last};
}

double sum(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// Whether the gains reach both ends of the window: neither end is flat for longer than a pause in between. So smooth
/// growth is over after one flat block, while a leak per epoch may pause for an epoch.
bool rises_end_to_end(const Gains& gains) {
  const double least = threshold::rising_block * sum(gains) / gain_count;
  std::optional<int> leading;
  int longest_pause = 0;
  int flat = 0;
  for (const double gain : gains) {
    if (gain < least) {
      ++flat;
      continue;
    }
    if (leading) {
      longest_pause = std::max(longest_pause, flat);
    } else {
      leading = flat;
    }
    flat = 0;
  }
  return leading.value_or(flat) <= longest_pause && flat <= longest_pause;
}

/// For how many buckets the troughs have stayed level. If growth is smooth, this shows that it has stopped well before
/// a whole block is flat.
struct Pauses {
  int current = 0;
  int longest_before = 0;
};

Pauses pauses_in(std::span<const Bucket> window, Bytes rise) {
  const Bytes tolerance = threshold::rising_block * rise / static_cast<double>(window.size());
  Bytes level = window.front().low;
  Pauses pauses;
  for (const Bucket& bucket : window.subspan(1)) {
    if (std::abs((bucket.low - level).count()) <= tolerance.count()) {
      ++pauses.current;
    } else {
      pauses.longest_before = std::max(pauses.longest_before, std::exchange(pauses.current, 0));
      level = bucket.low;
    }
  }
  return pauses;
}

/// The time from each block to the next, without gaps in the samples, and the share of that time that was sampled. A
/// gain across a gap counts only by that share, because it may have been a single step.
struct BlockTimes {
  Gains seconds{};
  Gains seen{};
};

BlockTimes times_of(const Blocks& blocks) {
  BlockTimes times;
  for (std::size_t i = 0; i < gain_count; ++i) times.seconds[i] = (blocks[i + 1].start - blocks[i].start).count();
  times.seen.fill(1);
  const auto [shortest, longest] = std::ranges::minmax(times.seconds);
  if (longest <= threshold::gap_factor * shortest) return times;

  const double usual = median_of(times.seconds);
  for (std::size_t i = 0; i < gain_count; ++i) {
    if (times.seconds[i] > threshold::gap_factor * usual) times.seen[i] = usual / times.seconds[i];
    times.seconds[i] *= times.seen[i];
  }
  return times;
}

Gains gains_of(const Blocks& blocks, const BlockTimes& times, Bytes Bucket::* field) {
  Gains gains;
  for (std::size_t i = 0; i < gain_count; ++i) {
    gains[i] = (blocks[i + 1].*field - blocks[i].*field).count() * times.seen[i];
  }
  return gains;
}

/// Fits a line to the blocks' rates. Its slope, the bend, counts only if the scatter cannot explain it.
void fit_rate(const Gains& gains, const BlockTimes& times, Trend& trend) {
  const double duration = sum(times.seconds);
  const double mean = sum(gains) / duration;
  const double block = duration / gain_count;
  auto excess = LineFit<>::centred();  // By how much each block's rate exceeds the mean rate.
  for (std::size_t i = 0; i < gain_count; ++i) {
    excess.add(static_cast<double>(i) - (gain_count - 1) / 2.0,
               times.seconds[i] > 0 ? gains[i] / times.seconds[i] - mean : 0);
  }
  const double bend = excess.slope();
  // The line is held to pass through `mean`, so an offset from it counts as error too.
  const double error = excess.squared_error() + gain_count * excess.mean_y() * excess.mean_y();
  const double scatter = std::sqrt(std::max(0.0, error) / (gain_count - 2));
  const bool bends = std::abs(bend) * std::sqrt(excess.x_variation()) > threshold::bend_significance * scatter;

  constexpr std::size_t half = gain_count / 2;
  const double early = sum(std::span(gains).first(half)) / sum(std::span(times.seconds).first(half));
  const double late = sum(std::span(gains).last(half)) / sum(std::span(times.seconds).last(half));

  double rate = mean;
  if (bends && bend > 0) {
    rate = mean + bend * (gain_count + 2) / 2;  // The window ends a block after the last gain does.
    trend.acceleration = bend / block;
  } else if (bends || late < threshold::clearly_slower * early) {
    rate = late;
    // The rate is assumed to decay exponentially, as when a cache fills. The middles of the two halves are `half + 1`
    // blocks apart, and the window ends half that distance after the later one.
    const double kept = late / early;
    trend.remaining_rise =
        Bytes(kept > 0 && kept < 1 ? late * std::sqrt(kept) * (half + 1) * block / -std::log(kept) : 0);
  }
  trend.rate = BytesPerSecond(rate);
  const double relative_error = scatter / std::sqrt(gain_count) / mean;
  trend.rate_error_factor = std::exp(z80 * std::hypot(relative_error, threshold::least_rate_error));
}

/// Sets the levels of the usage and of its peaks at the end of the window.
void fit_envelopes(const Blocks& blocks, Trend& trend) {
  std::array<Bytes, blocks_per_window> above;
  std::ranges::transform(blocks, above.begin(), [&](const Bucket& block) {
    return at_least_zero(block.high - block.mean - trend.rate * (block.end - block.start) / 2);
  });
  // The second highest peak is used, since a peak that came only once may not recur.
  const auto recent = std::span(above).last(threshold::peak_blocks);
  std::ranges::nth_element(recent, recent.begin() + 1, std::greater());
  trend.peak_above = recent[1];
  trend.peak_variation = recent[1] - std::ranges::min(recent);
  trend.highest = std::ranges::max(std::span(blocks).last(threshold::peak_blocks), {}, &Bucket::high).high;
  const Bucket& last = blocks.back();
  trend.level = last.mean + trend.rate * (last.end - last.start) / 2;
}

/// Solves rate·t + acceleration·t²/2 = distance.
Seconds time_to_cover(Bytes distance, BytesPerSecond rate, double acceleration) {
  const double speed = rate.count();
  return Seconds(2 * distance.count() / (speed + std::sqrt(speed * speed + 2 * acceleration * distance.count())));
}

/// The noticeable growth that runs from one end of `window` to the other, if there is any.
std::optional<Trend> find_steady_growth(std::span<const Bucket> window) {
  if (window.size() < blocks_per_window) return std::nullopt;
  const Bytes least_rise = noticeable_rise(window.back());
  const auto found = rising_blocks(window, least_rise);
  if (!found) return std::nullopt;

  const Blocks& blocks = *found;
  const BlockTimes times = times_of(blocks);
  Trend trend;
  // Spikes do not move the troughs, and dips do not move the typical level. Either may show the growth.
  const Gains troughs = gains_of(blocks, times, &Bucket::low);
  const Gains levels = gains_of(blocks, times, &Bucket::mean);
  const double trough_spread = rises_end_to_end(troughs) ? spread_of(troughs) : 0;
  const double level_spread = rises_end_to_end(levels) ? spread_of(levels) - threshold::level_penalty : 0;
  const Gains& gains = trough_spread >= level_spread ? troughs : levels;
  trend.spread = std::max(trough_spread, level_spread);
  trend.rise = Bytes(sum(gains));
  if (trend.spread < threshold::least_spread || trend.rise < least_rise) return std::nullopt;
  const Pauses pauses = pauses_in(window, trend.rise);
  if (pauses.current >= 2 * pauses.longest_before + threshold::level_buckets) return std::nullopt;
  trend.is_pausing =
      pauses.current > pauses.longest_before || gains.back() < threshold::pausing_gain * sum(gains) / gain_count;

  fit_rate(gains, times, trend);
  if (!std::isfinite(trend.rate.count()) || trend.rate <= BytesPerSecond()) return std::nullopt;
  if (trend.remaining_rise && *trend.remaining_rise < threshold::nearly_done * trend.rise) return std::nullopt;
  const Seconds duration(sum(times.seconds));
  trend.lasted = duration + std::min(blocks.back().end - blocks.back().start, 2 * duration / gain_count);
  trend.end = window.back().end;
  fit_envelopes(blocks, trend);

  Gains falls = gains_of(blocks, times, &Bucket::limit);
  std::ranges::transform(falls, falls.begin(), std::negate());
  if (spread_of(falls) >= threshold::falling_limit_spread) trend.limit_fall = Bytes(sum(falls)) / duration;
  return trend;
}

/// The latest samples, which a long window may not contain yet.
struct LatestUsage {
  Seconds time{};
  Bytes settled;  ///< The lowest of the last few samples.
  Bytes highest;  ///< The highest since the window's end.
};

/// When the recurring peaks will reach `limit`.
TimeLeft time_left(const Trend& trend, const LatestUsage& latest, Bytes limit) {
  // A long window may have ended minutes ago, and usage may have jumped or stopped growing since.
  const Bytes expected = trend.level + trend.peak_above + trend.rate * (latest.time - trend.end);
  const Bytes top = std::max(latest.settled, std::min(expected, std::max(trend.highest, latest.highest)));
  const Bytes headroom = at_least_zero(limit - top);
  const BytesPerSecond rate = trend.rate + trend.limit_fall;
  return {.expected = time_to_cover(headroom, rate, trend.acceleration),
          .low = time_to_cover(headroom, rate * trend.rate_error_factor, trend.acceleration),
          .high = (headroom + trend.peak_variation) / (rate / trend.rate_error_factor)};
}

/// Window lengths in buckets. The lengths above half the depth repeat at each scale, and so form a geometric series.
constexpr std::array<std::size_t, 11> window_lengths{8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64};

/// The usual fluctuation is measured up to this many scales above a window, that is, over eight times its length.
constexpr std::size_t fluctuation_scales = 3;

bool is_drift(const Trend& trend, const std::optional<TimeLeft>& left) {
  return trend.rate * 1h < threshold::drift_of_usage_per_hour * trend.level &&
         (!left || left->expected > threshold::drift_horizon);
}

/// Whether growth has lasted long enough to report, in a series that is `age` old.
bool has_lasted_long_enough(const Trend& trend, Seconds age, const std::optional<TimeLeft>& left) {
  if (left && trend.lasted >= left->expected) return true;
  if (trend.lasted < threshold::least_time && trend.samples < threshold::young_samples) return false;
  return trend.lasted >= std::min(threshold::warm_up, threshold::least_share_of_series * age) ||
         (left && trend.lasted >= threshold::least_age_of_time_left * left->expected);
}

/// Whether growth justifies a warning that memory runs out in `left`.
bool justifies_warning(const Trend& trend, Seconds left, Seconds loading_time) {
  const bool levels_off_in_time = trend.remaining_rise && *trend.remaining_rise < trend.rate * left;
  if (levels_off_in_time || trend.is_pausing) return false;
  const double reach = std::clamp(threshold::even_rise_share * (trend.level / trend.rise), threshold::least_reach,
                                  threshold::most_reach);
  const Seconds horizon =
      std::min(reach * trend.lasted, threshold::first_horizon + threshold::horizon_per_age * trend.lasted);
  if (trend.lasted >= threshold::warm_up && trend.spread >= threshold::convincing_spread && left <= horizon)
    return true;

  // Any other growth gets a warning only if it is straight and the user cannot afford to wait.
  if (trend.spread < threshold::young_spread || left > threshold::latest_warning) return false;
  if (trend.lasted >= threshold::imminent * left) return true;
  const double youth = loading_time / trend.lasted;
  return trend.samples >= threshold::young_samples &&
         trend.lasted >= std::max(threshold::least_age_of_time_left, youth * std::sqrt(youth)) * left;
}

/// A score that rises with the straightness of the growth and with the number of samples that show it.
double confidence_in(const Trend& trend) {
  return trend.spread / (blocks_per_window - 1) * trend.samples / (trend.samples + blocks_per_window);
}

}  // namespace

Forecast RuleForecaster::observe(const Sample& sample) {
  const std::size_t changed = history_.add(sample);
  scales_.resize(history_.scales());
  for (std::size_t scale = 0; scale < changed; ++scale) examine(scale);

  const auto finest = history_.buckets(0);
  const auto recent = finest.last(std::min<std::size_t>(finest.size(), threshold::settled_samples));
  LatestUsage latest{.time = sample.time, .settled = std::ranges::min(recent, {}, &Bucket::low).low};
  active_.clear();
  for (std::size_t scale = 0; scale < scales_.size(); ++scale) {
    // Together, the newest buckets of the finer scales contain all samples that this scale has not got yet.
    latest.highest = std::max(latest.highest, history_.buckets(scale).back().high);
    for (const Trend& trend : scales_[scale].trends) {
      const auto left = sample.limit ? std::optional(time_left(trend, latest, *sample.limit)) : std::nullopt;
      if (!is_drift(trend, left) && has_lasted_long_enough(trend, history_.age(), left) &&
          !is_usual_fluctuation(trend, scale))
        active_.push_back({&trend, left});
    }
  }
  if (active_.empty()) {
    return {.verdict = history_.samples() < threshold::least_samples ? Verdict::unknown : Verdict::stable};
  }
  return average_of_trends(sample.used);
}

/// The trends are averaged, because the one that warns first is the one that underestimates the time left most.
Forecast RuleForecaster::average_of_trends(Bytes used) const {
  Forecast forecast{.verdict = Verdict::leak};
  double total = 0;
  for (const auto& [trend, left] : active_) total += trend->weight;

  BytesPerSecond rate;
  TimeLeft mean;
  for (const auto& [trend, left] : active_) {
    const double share = trend->weight / total;
    rate += share * trend->rate;
    if (left)
      mean = {mean.expected + share * left->expected, mean.low + share * left->low, mean.high + share * left->high};
    forecast.lasted = std::max(forecast.lasted, trend->lasted);
    forecast.confidence = std::max(forecast.confidence.value_or(0), confidence_in(*trend));
  }
  forecast.growth = rate;
  if (!active_.front().left) return forecast;
  forecast.time_left = mean;
  forecast.convincing = std::ranges::any_of(active_, [&](const ActiveTrend& active) {
    const Trend& trend = *active.trend;
    const bool was_freed = used < trend.level - trend.peak_above - trend.rise / 2;
    return !was_freed && justifies_warning(trend, mean.expected, loading_time_);
  });
  return forecast;
}

void RuleForecaster::examine(std::size_t scale) {
  const auto buckets = history_.buckets(scale);
  Scale& found = scales_[scale];
  found.fluctuation.reset();
  found.trends.clear();
  for (const std::size_t wanted : window_lengths) {
    if (scale > 0 && wanted <= History::depth / 2) continue;
    // The last window covers the whole series, so that growth from the very start is seen in full.
    const std::size_t length = std::min(wanted, buckets.size());
    if (scale > 0 && length <= History::depth / 2) break;
    if (auto trend = find_steady_growth(buckets.last(length))) {
      trend->samples = static_cast<double>(length << scale);
      const double merit = trend->spread + threshold::spread_per_doubling * std::log2(trend->samples);
      trend->weight = std::exp(threshold::merit_sharpness * merit);
      found.trends.push_back(*trend);
    }
    if (length == buckets.size()) break;
  }
}

bool RuleForecaster::is_usual_fluctuation(const Trend& trend, std::size_t scale) {
  for (std::size_t i = scale; i < std::min(scale + fluctuation_scales + 1, scales_.size()); ++i) {
    auto& known = scales_[i].fluctuation;
    const Fluctuation& fluctuation = known ? *known : known.emplace(fluctuation_of(history_.buckets(i)));
    if (trend.rise < threshold::rise_over_tooth * fluctuation.tooth &&
        trend.lasted < threshold::time_over_tooth * fluctuation.tooth_time)
      return true;
    // Noise within a block does not move the blocks, and noise does not make a straight line.
    const bool moves_blocks = static_cast<double>(2 * blocks_per_window << i) > trend.samples;
    if (moves_blocks && trend.spread < threshold::young_spread &&
        trend.rise < threshold::rise_over_noise * fluctuation.noise)
      return true;
  }
  return false;
}

bool RuleForecaster::restore(std::span<const double> state) {
  auto history = History::restore(state);
  if (!history) return false;
  history_ = std::move(*history);
  scales_.resize(history_.scales());
  for (std::size_t scale = 0; scale < scales_.size(); ++scale) examine(scale);
  return true;
}

}  // namespace oomcast::forecast
