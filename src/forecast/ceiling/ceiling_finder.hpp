// A load and a leak draw the same curve. The job knows which it is, so it is asked where its growth ends.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "data/forecast.hpp"
#include "forecast/ceiling/bound_history.hpp"
#include "forecast/ceiling/survey_clock.hpp"

namespace oomcast::forecast {

/// Finds the ceiling of one series' growth, and holds the job to it.
///
/// A ceiling is only a claim. It is dropped when usage passes it. Its loop or buffer is not believed again while the
/// job keeps what it gained there.
class CeilingFinder {
 public:
  explicit CeilingFinder(Kind kind = Kind::host) : kind_(kind) {}

  void add(const Survey& survey);

  /// Adds the ceiling to the forecast. Growth whose ceiling fits is then not convincing, and growth whose ceiling is
  /// clearly above the limit is. If the job `can_be_asked`, a warning waits briefly for its answer.
  void revise(const Sample& sample, bool can_be_asked, Forecast& forecast);

  /// True once, when memory has begun to grow beyond a load that has ended. The history up to here is explained, and
  /// would only make the new growth look old.
  [[nodiscard]] bool take_restart() { return std::exchange(wants_restart_, false); }

  [[nodiscard]] bool wants_survey(Seconds now) const { return clock_ && clock_->is_due(now); }
  void note_request(Seconds now);

 private:
  struct Claim {
    Estimate estimate;
    Bytes base;  ///< The usage at which the growth began.
    Bytes used;  ///< The usage when the claim was last made.
    std::optional<Seconds> ended_at;
  };

  [[nodiscard]] std::optional<Seconds> age_of_steep_rise(Seconds now) const;
  void remember(const Sample& sample);
  void update_claim(const Sample& sample, const Forecast& forecast, bool is_new_step);
  void end_claim(const Sample& sample);
  [[nodiscard]] bool is_claim_outdated(const Sample& sample, const Forecast& forecast) const;
  void drop_claim_if_passed(const Sample& sample, Seconds age);
  void apply_claim(const Sample& sample, Forecast& forecast) const;

  struct RecentUsage {
    Bytes used;
    Bytes highest;
  };

  Kind kind_;
  std::vector<RecentUsage> recent_;   ///< Oldest first.
  std::vector<Seconds> steep_gains_;  ///< The times of the latest ones since usage last fell.
  std::optional<std::int64_t> step_;

  BoundHistory bounds_;
  bool has_new_survey_ = false;
  std::optional<SurveyClock> clock_;  ///< Only while the series grows.
  Seconds requested_at_{};            ///< The time of a request that may not have had all its answers yet.

  std::optional<Claim> claim_;
  /// The bounds that have had their claim, each with the usage below which the job has freed what it gained there.
  std::map<BoundId, Bytes> spent_;
  bool wants_restart_ = false;
};

}  // namespace oomcast::forecast
