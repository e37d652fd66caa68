#pragma once

#include <vector>

#include "forecast/forecaster.hpp"
#include "forecast/rules/habits.hpp"
#include "forecast/rules/history.hpp"
#include "forecast/rules/trend.hpp"

namespace oomcast::forecast {

/// Looks for steady growth in windows of every length, and extrapolates those that show it.
///
/// A scale's windows are examined only when that scale gets a new bucket, so time and memory per sample are
/// bounded by constants.
class RuleForecaster final : public Forecaster {
 public:
  explicit RuleForecaster(Seconds loading_time) : loading_time_(loading_time) {}

  Forecast observe(const Sample& sample) override;
  [[nodiscard]] std::vector<double> save() const override;
  [[nodiscard]] bool restore(std::span<const double> state) override;

 private:
  struct Window {
    Trend trend;
    double samples = 0;
    double weight = 0;  ///< The higher, the better this window describes the growth.
  };

  /// What was found at one scale of the history. It is a function of that scale's buckets alone.
  struct Scale {
    std::vector<Window> growing;
    std::optional<Habits> habits;  ///< Worked out when first needed.
  };

  /// A window whose growth counts at the present sample.
  struct Belief {
    const Window* window = nullptr;
    std::optional<TimeLeft> left;
  };

  [[nodiscard]] Forecast consensus(Bytes used) const;
  void examine(std::size_t scale);
  /// Whether the growth in a window of that scale is no more than the series is used to giving back.
  bool is_habit(const Window& window, std::size_t scale);

  Seconds loading_time_;
  History history_;
  std::vector<Scale> scales_;
  std::vector<Belief> believed_;  ///< A member only so that its memory is reused.
};

}  // namespace oomcast::forecast
