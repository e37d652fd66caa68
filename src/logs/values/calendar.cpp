#include "logs/values/calendar.hpp"

#include <tuple>

namespace oomcast::logs {

std::optional<Seconds> Calendar::place(const Stamp& stamp) {
  const Seconds time = stamp.time.value_or(0s);
  if (stamp.has_date()) {
    const auto day = day_of(stamp);
    return day ? std::optional(day->time_since_epoch() + time) : std::nullopt;
  }
  // A stopwatch that starts again also goes back, but seldom by most of a day.
  if (last_time_ - time > 18h && last_time_ < 24h) ++midnights_;
  last_time_ = time;
  return std::chrono::sys_days(std::chrono::year(2000) / 1 / 1).time_since_epoch() + midnights_ + time;
}

std::optional<std::chrono::sys_days> Calendar::day_of(const Stamp& stamp) {
  const auto& [by_day, by_month] = std::tie(stamp.day_first, stamp.month_first);
  if (!by_day || !by_month) {
    if (!order_) order_ = by_day ? DateOrder::dmy : DateOrder::mdy;
  } else if (!order_ && (!first_ || by_day == first_->by_day)) {
    first_ = {*by_day, *by_month};
    return by_day;
  } else if (!order_ && first_) {
    const auto gone_by_day = *by_day - first_->by_day;
    const auto gone_by_month = *by_month - first_->by_month;
    if (gone_by_day == gone_by_month) return by_day;
    if (gone_by_day != 24h && gone_by_month != 24h) return std::nullopt;
    order_ = gone_by_day == 24h ? DateOrder::dmy : DateOrder::mdy;
    is_presumed_ = true;
  }
  if (order_ == DateOrder::dmy) return by_day;
  if (!by_month || !first_) return by_month;
  return first_->by_day + (*by_month - first_->by_month);
}

Seconds from_count(double count, Seconds unit) {
  if (unit != 1s) return count * unit;
  // In seconds this is the year 5138, and in milliseconds 1973.
  constexpr double too_many_seconds = 1e11;
  for (int i = 0; i < 3 && count > too_many_seconds; ++i) count /= 1000;
  return Seconds(count);
}

}  // namespace oomcast::logs
