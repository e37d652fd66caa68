#include "logs/run_clock.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::logs {
namespace {

/// A stamp of more than three years is a date.
constexpr Seconds earliest_date{1e8};
/// Two writers of one file are out of order by this much at most.
constexpr Seconds jitter = 10s;
/// A clock is corrected by this much at most, or by the hour of summer time give or take this.
constexpr Seconds clock_slack = 5min;
constexpr std::int64_t samples_of_shortest_run = 3;

}  // namespace

RunClock::Hand& RunClock::advance(std::size_t series, Seconds stamp) {
  if (hands_.size() <= series) hands_.resize(series + 1);
  const Seconds origin = origin_ ? *origin_ : origin_.emplace(stamp >= earliest_date && !keeps_stamps_ ? stamp : 0s);
  Hand& hand = hands_[series];
  // A date's distance from 1970 leaves rounding errors in the microseconds.
  hand.now = hand.set_back + (origin == 0s ? stamp : Seconds(std::round((stamp - origin).count() * 1000) / 1000));
  if (hand.samples++ == 0) hand.first = hand.latest = hand.now;
  return hand;
}

RunClock::Tick RunClock::tick(std::size_t series, Seconds stamp) {
  Hand& hand = advance(series, stamp);
  const Seconds time = hand.now;
  const bool is_date = stamp >= earliest_date;
  const Seconds back = hand.latest - time;
  if (back <= 1ms) return {hand.latest = std::max(hand.latest, time)};
  const bool is_summer_time = is_date && std::chrono::abs(back - 1h) < clock_slack && time != hand.first;
  const bool starts_over = hand.samples > samples_of_shortest_run && back > 3 * (time - hand.first);
  if (!is_summer_time && (starts_over || back > clock_slack)) {
    restart();
    return {.time = advance(series, stamp).latest, .opens_run = true};
  }
  if (back > jitter && is_date) hand.set_back += is_summer_time ? std::max<Seconds>(back, 1h) : back;
  if (is_summer_time) hand.latest += std::max<Seconds>(1h - back, 0s);
  return {.time = hand.latest, .went_back = true};
}

bool RunClock::restart() {
  hands_.clear();
  return std::exchange(origin_, std::nullopt).has_value();
}

}  // namespace oomcast::logs
