#pragma once

#include <optional>

#include "logs/options.hpp"
#include "logs/values/stamps.hpp"

namespace oomcast::logs {

/// Places the stamps of one log on a line of time. It settles which of day and month comes first from the log itself,
/// and counts the midnights of a log that has no dates.
class Calendar {
 public:
  explicit Calendar(std::optional<DateOrder> order) : order_(order) {}

  /// Seconds since 1970, or since a day of its own choice. Empty if the order matters here and is not known, or if the
  /// stamp contradicts it.
  std::optional<Seconds> place(const Stamp& stamp);

  /// The order, if all that speaks for it is that the log then goes on to the very next day.
  [[nodiscard]] std::optional<DateOrder> presumed_order() const { return is_presumed_ ? order_ : std::nullopt; }

 private:
  struct Readings {
    std::chrono::sys_days by_day;
    std::chrono::sys_days by_month;
  };

  std::optional<std::chrono::sys_days> day_of(const Stamp& stamp);

  std::optional<DateOrder> order_;
  bool is_presumed_ = false;
  std::optional<Readings> first_;  ///< Of the first date, if the order was unknown then. It was placed `by_day`.
  std::chrono::days midnights_{};
  Seconds last_time_{};
};

/// The time that `count` of `unit` is. What is too large for seconds is milli-, micro- or nanoseconds since 1970.
Seconds from_count(double count, Seconds unit);

}  // namespace oomcast::logs
