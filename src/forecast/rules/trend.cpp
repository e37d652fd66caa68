#include "forecast/rules/trend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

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

/// The least rise that is worth speaking of, for a series that stands where `newest` does.
Bytes noticeable_rise(const Bucket& newest) {
  const Bytes of_usage = threshold::least_rise_of_usage * newest.low;
  if (newest.limit == Bytes()) return std::max(of_usage, threshold::least_rise);
  return std::max(std::min(of_usage, threshold::least_rise_of_headroom * (newest.limit - newest.low)),
                  std::min(threshold::least_rise, threshold::least_rise_of_limit * newest.limit));
}

/// Cuts a window into blocks, unless its ends and its middle already show that it does not rise throughout.
/// That settles most windows at a fraction of the cost.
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

double spread_of(const Gains& gains) {
  const double total = sum(gains);
  return total > 0 ? total * total / std::inner_product(gains.begin(), gains.end(), gains.begin(), 0.0) : 0;
}

/// Whether the gains reach both ends of the window: neither end is flat for longer than a pause in between.
/// Smooth growth is thus over after one flat block, while a leak per epoch may rest for an epoch.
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

/// Stretches in which the troughs stay level, in buckets. Where growth is smooth, they tell that it has stopped well
/// before a whole block has been flat.
struct Pauses {
  int present = 0;
  int longest_before = 0;
};

Pauses pauses_in(std::span<const Bucket> window, Bytes rise) {
  const Bytes tolerance = threshold::rising_block * rise / static_cast<double>(window.size());
  Bytes level = window.front().low;
  Pauses pauses;
  for (const Bucket& bucket : window.subspan(1)) {
    if (std::abs((bucket.low - level).count()) <= tolerance.count()) {
      ++pauses.present;
    } else {
      pauses.longest_before = std::max(pauses.longest_before, std::exchange(pauses.present, 0));
      level = bucket.low;
    }
  }
  return pauses;
}

/// The time from each block to the next, with gaps in the samples left out, and the share of it that was kept.
/// A gain across a gap counts by that share only: what happened unseen may have been a step.
struct Pace {
  Gains seconds{};
  Gains seen{};
};

Pace pace_of(const Blocks& blocks) {
  Pace pace;
  for (std::size_t i = 0; i < gain_count; ++i) pace.seconds[i] = (blocks[i + 1].start - blocks[i].start).count();
  pace.seen.fill(1);
  const auto [shortest, longest_taken] = std::ranges::minmax(pace.seconds);
  if (longest_taken <= threshold::gap_factor * shortest) return pace;

  Gains sorted = pace.seconds;
  std::ranges::sort(sorted);
  const double longest = threshold::gap_factor * sorted[gain_count / 2];
  for (std::size_t i = 0; i < gain_count; ++i) {
    const bool gap = pace.seconds[i] > longest;
    pace.seen[i] = gap ? sorted[gain_count / 2] / pace.seconds[i] : 1;
    pace.seconds[i] *= pace.seen[i];
  }
  return pace;
}

Gains gains_of(const Blocks& blocks, const Pace& pace, Bytes Bucket::* field) {
  Gains gains;
  for (std::size_t i = 0; i < gain_count; ++i) {
    gains[i] = (blocks[i + 1].*field - blocks[i].*field).count() * pace.seen[i];
  }
  return gains;
}

/// Fits a line to the blocks' rates, and keeps its slope only if the scatter around it cannot explain it.
void fit_rate(const Gains& gains, const Pace& pace, Trend& trend) {
  const double duration = sum(pace.seconds);
  const double mean = sum(gains) / duration;
  const double block = duration / gain_count;
  double moment = 0;
  double leverage = 0;
  double variation = 0;
  for (std::size_t i = 0; i < gain_count; ++i) {
    const double place = static_cast<double>(i) - (gain_count - 1) / 2.0;
    const double excess = pace.seconds[i] > 0 ? gains[i] / pace.seconds[i] - mean : 0;
    moment += place * excess;
    leverage += place * place;
    variation += excess * excess;
  }
  const double bend = moment / leverage;  // The change of rate from one block to the next.
  const double scatter = std::sqrt(std::max(0.0, variation - bend * moment) / (gain_count - 2));
  const bool bends = std::abs(bend) * std::sqrt(leverage) > threshold::bend_significance * scatter;

  constexpr std::size_t half = gain_count / 2;
  const double early = sum(std::span(gains).first(half)) / sum(std::span(pace.seconds).first(half));
  const double late = sum(std::span(gains).last(half)) / sum(std::span(pace.seconds).last(half));

  double rate = mean;
  if (bends && bend > 0) {
    rate = mean + bend * (gain_count + 2) / 2;  // The window ends a block after the last gain does.
    trend.acceleration = bend / block;
  } else if (bends || late < threshold::plainly_slower * early) {
    rate = late;
    // Taken as exponential decay, as when a cache fills. The halves' middles are `half + 1` blocks apart, and the
    // window ends half as far again after the later one.
    const double kept = late / early;
    trend.yet_to_come = Bytes(kept > 0 && kept < 1 ? late * std::sqrt(kept) * (half + 1) * block / -std::log(kept) : 0);
  }
  trend.rate = BytesPerSecond(rate);
  const double relative_error = scatter / std::sqrt(gain_count) / mean;
  trend.rate_doubt = std::exp(z80 * std::hypot(relative_error, threshold::least_rate_error));
}

/// Sets where usage and its peaks stand at the end of the window.
void fit_envelopes(const Blocks& blocks, Trend& trend) {
  std::array<Bytes, blocks_per_window> above;
  std::ranges::transform(blocks, above.begin(), [&](const Bucket& block) {
    return at_least_zero(block.high - block.mean - trend.rate * (block.end - block.start) / 2);
  });
  // The second highest: a peak that came once is not known to recur.
  const auto recent = std::span(above).last(threshold::peak_blocks);
  std::ranges::nth_element(recent, recent.begin() + 1, std::greater());
  trend.peak_above = recent[1];
  trend.peak_doubt = recent[1] - std::ranges::min(recent);
  trend.highest = std::ranges::max(std::span(blocks).last(threshold::peak_blocks), {}, &Bucket::high).high;
  const Bucket& last = blocks.back();
  trend.level = last.mean + trend.rate * (last.end - last.start) / 2;
}

/// Solves rate·t + acceleration·t²/2 = distance.
Seconds time_to_cover(Bytes distance, BytesPerSecond rate, double acceleration) {
  const double speed = rate.count();
  return Seconds(2 * distance.count() / (speed + std::sqrt(speed * speed + 2 * acceleration * distance.count())));
}

}  // namespace

std::optional<Trend> find_trend(std::span<const Bucket> window) {
  if (window.size() < blocks_per_window) return std::nullopt;
  const Bytes least_rise = noticeable_rise(window.back());
  const auto found = rising_blocks(window, least_rise);
  if (!found) return std::nullopt;

  const Blocks& blocks = *found;
  const Pace pace = pace_of(blocks);
  Trend trend;
  // Spikes do not move the troughs, and dips do not move the typical level. Either may show the growth.
  const Gains troughs = gains_of(blocks, pace, &Bucket::low);
  const Gains levels = gains_of(blocks, pace, &Bucket::mean);
  const double trough_spread = rises_end_to_end(troughs) ? spread_of(troughs) : 0;
  const double level_spread = rises_end_to_end(levels) ? spread_of(levels) - threshold::level_penalty : 0;
  const Gains& gains = trough_spread >= level_spread ? troughs : levels;
  trend.spread = std::max(trough_spread, level_spread);
  trend.rise = Bytes(sum(gains));
  if (trend.spread < threshold::least_spread || trend.rise < least_rise) return std::nullopt;
  const Pauses pauses = pauses_in(window, trend.rise);
  if (pauses.present >= 2 * pauses.longest_before + threshold::level_buckets) return std::nullopt;
  trend.resting =
      pauses.present > pauses.longest_before || gains.back() < threshold::resting_block * sum(gains) / gain_count;

  fit_rate(gains, pace, trend);
  if (!std::isfinite(trend.rate.count()) || trend.rate <= BytesPerSecond()) return std::nullopt;
  if (trend.yet_to_come && *trend.yet_to_come < threshold::nearly_done * trend.rise) return std::nullopt;
  const Seconds duration(sum(pace.seconds));
  trend.lasted = duration + std::min(blocks.back().end - blocks.back().start, 2 * duration / gain_count);
  trend.end = window.back().end;
  fit_envelopes(blocks, trend);

  Gains falls = gains_of(blocks, pace, &Bucket::limit);
  std::ranges::transform(falls, falls.begin(), std::negate());
  if (spread_of(falls) >= threshold::falling_limit_spread) trend.limit_fall = Bytes(sum(falls)) / duration;
  return trend;
}

TimeLeft time_left(const Trend& trend, const Present& present, Bytes limit) {
  // A long window is minutes old, and knows nothing of a step or a halt since.
  const Bytes expected = trend.level + trend.peak_above + trend.rate * (present.time - trend.end);
  const Bytes top = std::max(present.settled, std::min(expected, std::max(trend.highest, present.highest)));
  const Bytes headroom = at_least_zero(limit - top);
  const BytesPerSecond rate = trend.rate + trend.limit_fall;
  return {.expected = time_to_cover(headroom, rate, trend.acceleration),
          .low = time_to_cover(headroom, rate * trend.rate_doubt, trend.acceleration),
          .high = (headroom + trend.peak_doubt) / (rate / trend.rate_doubt)};
}

}  // namespace oomcast::forecast
