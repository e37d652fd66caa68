#pragma once

#include <algorithm>
#include <optional>

#include "data/forecast.hpp"

namespace oomcast::diagnose {

/// Schedules detailed sampling, which slows the job. It runs in bursts, and only while there is growth to explain.
class BurstClock {
 public:
  /// Returns true if a burst begins.
  bool review(Seconds now, const std::optional<Growth>& growth) {
    if (growth) last_growth_ = now;
    if (ends_ && now - last_growth_ > timeout) {
      ends_.reset();
      next_start_ = now;
    }
    if (ends_ && now >= *ends_) ends_.reset();
    if (ends_ || !growth || now < next_start_) return false;
    const Seconds length = std::max(shortest_burst, share_of_age * growth->lasted);
    ends_ = now + length;
    next_start_ = now + cycle * length;
    return true;
  }

  [[nodiscard]] bool is_on() const { return ends_.has_value(); }

 private:
  /// Memory that outlives a burst looks as if it were never freed, so bursts get longer with the growth's age.
  static constexpr Seconds shortest_burst = 2min;
  static constexpr double share_of_age = 0.25;
  /// The next burst starts after this many times a burst's length, so the job is slowed a tenth of the time at most.
  static constexpr double cycle = 10;
  /// After this long without growth, a burst ends early, and the next one may start at once.
  static constexpr Seconds timeout = 15s;

  std::optional<Seconds> ends_;
  Seconds next_start_{};
  Seconds last_growth_{};
};

}  // namespace oomcast::diagnose
