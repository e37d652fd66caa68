#pragma once

#include <algorithm>
#include <optional>

#include "base/units.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

/// Schedules the surveys for one stretch of growth. A survey pauses the job, so the time between them keeps doubling.
class SurveyClock {
 public:
  /// The first survey is due at once. `age` is the age of the growth.
  SurveyClock(Seconds now, Seconds age)
      : start_(now),
        next_(now),
        pause_(std::clamp(threshold::survey_share_of_age * age, shortest_pause, longest_first_pause)) {}

  [[nodiscard]] bool is_due(Seconds now) const { return now >= next_; }

  void note_request(Seconds now) {
    next_ = now + pause_;
    pause_ = std::min(2 * pause_, longest_pause);
  }

  void note_answer(Seconds time) {
    first_answer_ = first_answer_.value_or(time);
    last_answer_ = time;
  }

  /// Makes the next survey due by `time`.
  void expect_change(Seconds time) { next_ = std::min(next_, time); }

  /// Whether a warning should wait, because the job has not had the time to show how fast its loops advance.
  [[nodiscard]] bool awaits_answers(Seconds now, Seconds age, Seconds time_left) const {
    const Seconds needed = std::min<Seconds>(threshold::survey_share_of_age * age / 2, longest_first_pause / 2);
    const bool has_answers = first_answer_ && last_answer_ - *first_answer_ >= std::max(needed, shortest_pause / 2);
    return !has_answers && now - start_ < std::min(threshold::survey_share_of_time_left * time_left, longest_wait);
  }

 private:
  static constexpr Seconds shortest_pause = 100ms;
  static constexpr Seconds longest_first_pause = 20s;
  static constexpr Seconds longest_pause = 10min;
  static constexpr Seconds longest_wait = 30s;

  Seconds start_;
  Seconds next_;
  Seconds pause_;
  std::optional<Seconds> first_answer_;
  Seconds last_answer_{};
};

}  // namespace oomcast::forecast
