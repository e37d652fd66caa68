#include "forecast/trend.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "forecast/thresholds.hpp"

namespace oomcast::forecast {
namespace {

constexpr std::size_t gain_count = blocks_per_window - 1;
using Blocks = std::array<Bucket, blocks_per_window>;
using Gains = std::array<double, gain_count>;

/// The two-sided 80% point of the normal distribution.
constexpr double z80 = 1.28;

/// The mean without the lowest and the highest bucket, so that a dip or a spike does not move it.
Bytes typical_level(std::span<const Bucket> buckets) {
  Bytes total;
  Bytes least = buckets.front().mean;
  Bytes most = least;
  for (const Bucket& bucket : buckets) {
    total += bucket.mean;
    least = std::min(least, bucket.mean);
    most = std::max(most, bucket.mean);
  }
  const auto count = static_cast<double>(buckets.size());
  return count > 2 ? (total - least - most) / (count - 2) : total / count;
}

Blocks cut_into_blocks(std::span<const Bucket> window) {
  Blocks blocks;
  std::size_t next = 0;
  for (std::size_t i = 0; i < blocks_per_window; ++i) {
    const auto part = window.subspan(next, (i + 1) * window.size() / blocks_per_window - next);
    next += part.size();
    Bucket& block = blocks[i] = part.front();
    for (const Bucket& bucket : part.subspan(1)) block.extend(bucket);
    block.mean = typical_level(part);
  }
  return blocks;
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

/// The time from each block to the next, with gaps in the samples left out, and the share of it that was kept.
/// A gain across a gap counts by that share only: what happened unseen may have been a step.
struct Pace {
  Gains seconds{};
  Gains seen{};
};

Pace pace_of(const Blocks& blocks) {
  Pace pace;
  for (std::size_t i = 0; i < gain_count; ++i) pace.seconds[i] = (blocks[i + 1].start - blocks[i].start).count();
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
    const double excess = (gains[i] - mean * pace.seconds[i]) / block;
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
  } else if (bends) {
    rate = late;
    // Taken as exponential decay, as when a cache fills. The halves' middles are `half + 1` blocks apart.
    trend.yet_to_come = Bytes(late > 0 && early > late ? late * (half + 1) * block / std::log(early / late) : 0);
  }
  trend.rate = BytesPerSecond(rate);
  trend.rate_error = scatter / std::sqrt(gain_count) / mean;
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
  const Blocks blocks = cut_into_blocks(window);
  if (blocks.back().low <= blocks.front().low) return std::nullopt;

  const Pace pace = pace_of(blocks);
  Trend trend;
  // Spikes do not move the troughs, and dips do not move the typical level. Either may show the growth.
  const Gains troughs = gains_of(blocks, pace, &Bucket::low);
  const Gains levels = gains_of(blocks, pace, &Bucket::mean);
  const double trough_spread = rises_end_to_end(troughs) ? spread_of(troughs) : 0;
  const double level_spread = rises_end_to_end(levels) ? spread_of(levels) - threshold::level_penalty : 0;
  const Gains& gains = trough_spread >= level_spread ? troughs : levels;
  trend.spread = std::max(trough_spread, level_spread);
  if (trend.spread < threshold::least_spread) return std::nullopt;
  trend.resting = gains.back() < threshold::resting_block * sum(gains) / gain_count;

  fit_rate(gains, pace, trend);
  if (!std::isfinite(trend.rate.count()) || trend.rate <= BytesPerSecond()) return std::nullopt;
  const Seconds duration(sum(pace.seconds));
  trend.lasted = duration + std::min(blocks.back().end - blocks.back().start, 2 * duration / gain_count);
  trend.end = window.back().end;
  trend.rise = Bytes(sum(gains));
  fit_envelopes(blocks, trend);

  Gains falls = gains_of(blocks, pace, &Bucket::limit);
  std::ranges::transform(falls, falls.begin(), std::negate());
  if (spread_of(falls) >= threshold::falling_limit_spread) trend.limit_fall = Bytes(sum(falls)) / duration;
  return trend;
}

TimeLeft time_left(const Trend& trend, Seconds now, Bytes limit) {
  const Bytes headroom = at_least_zero(limit - trend.level - trend.peak_above - trend.rate * (now - trend.end));
  const BytesPerSecond rate = trend.rate + trend.limit_fall;
  const double doubt = std::exp(z80 * std::hypot(trend.rate_error, threshold::least_rate_error));
  return {.expected = time_to_cover(headroom, rate, trend.acceleration),
          .low = time_to_cover(headroom, rate * doubt, trend.acceleration),
          .high = (headroom + trend.peak_above / 2) / (rate / doubt)};
}

}  // namespace oomcast::forecast
