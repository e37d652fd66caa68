#include "forecast/thinner.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace oomcast::forecast {
namespace {

/// A move by this share of the headroom leaves the range, so a leak gets hundreds of forecasts on its way up.
constexpr double share_of_headroom = 1.0 / 500;
/// A merged sample spans this share of the series' age at most.
constexpr double share_of_age = 1.0 / 500;
constexpr Seconds longest_merge = 30min;
/// The range is reset after this long, so that an old spike does not hide growth below it for ever.
constexpr Seconds life_of_range = 12h;

}  // namespace

std::optional<Sample> Thinner::take(const Sample& sample, Seconds age) {
  const Bytes low = held_ ? std::min(held_->used, sample.used) : sample.used;
  const Bytes high = held_ ? std::max(held_->highest(), sample.highest()) : sample.highest();
  merged_ += held_ ? 1 : 0;
  held_ = sample;
  held_->used = low;
  held_->peak = high;

  const Bytes level = sample.used - sample.limit.value_or(Bytes());
  const Bytes slack = share_of_headroom * Bytes(std::abs(level.count()));
  if (!range_ || level < range_->low - slack || sample.time - range_->since > life_of_range) {
    range_ = {level, level, sample.time};
  } else if (level > range_->high + slack) {
    range_->high = level;
  } else if (sample.time - passed_at_ <= std::min(share_of_age * age, longest_merge)) {
    return std::nullopt;
  }
  passed_at_ = sample.time;
  return flush();
}

std::optional<Sample> Thinner::flush() { return std::exchange(held_, std::nullopt); }

}  // namespace oomcast::forecast
