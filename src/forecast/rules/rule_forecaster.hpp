// The forecaster that works by rules. thresholds.hpp has their numbers.
#pragma once

#include <optional>
#include <vector>

#include "forecast/forecaster.hpp"
#include "forecast/rules/history.hpp"

namespace oomcast::forecast {

/// Steady growth in one window of a series.
struct Trend {
  Seconds lasted{};  ///< The window's length, without any gaps.
  Seconds end{};
  Bytes rise;            ///< From the first block to the last.
  Bytes level;           ///< The typical usage at `end`.
  Bytes peak_above;      ///< How far the recurring peaks are above `level`.
  Bytes peak_variation;  ///< How much lower those peaks have also been.
  Bytes highest;         ///< The highest usage in the window's second half.
  double spread = 0;     ///< The `spread_of` the seven gains from block to block. It is 7 for a straight line.

  BytesPerSecond rate;                  ///< The rate at `end`.
  double rate_error_factor = 1;         ///< The future rate should be within this factor of `rate` four times in five.
  double acceleration = 0;              ///< In bytes per second squared. Zero unless the growth clearly speeds up.
  std::optional<Bytes> remaining_rise;  ///< Set if the growth clearly slows down.
  bool is_pausing = false;              ///< Usage has hardly risen at the end of the window.
  BytesPerSecond limit_fall;            ///< How fast other jobs take the free memory. Zero unless they do so steadily.

  double samples = 0;
  double weight = 0;  ///< The higher this is, the better the window describes the growth.
};

/// Looks for steady growth in windows of every length, and extrapolates the windows that show it.
///
/// A scale's windows are examined only when that scale gets a new bucket, so time and memory per sample are bounded.
class RuleForecaster final : public Forecaster {
 public:
  explicit RuleForecaster(Seconds loading_time) : loading_time_(loading_time) {}

  Forecast observe(const Sample& sample) override;
  [[nodiscard]] std::vector<double> save() const override { return history_.save(); }
  [[nodiscard]] bool restore(std::span<const double> state) override;

 private:
  /// What was found at one scale of the history. It depends only on that scale's buckets.
  struct Scale {
    std::vector<Trend> trends;
    std::optional<Fluctuation> fluctuation;  ///< Computed when first needed.
  };

  /// A trend that counts at the present sample.
  struct ActiveTrend {
    const Trend* trend = nullptr;
    std::optional<TimeLeft> left;
  };

  [[nodiscard]] Forecast average_of_trends(Bytes used) const;
  void examine(std::size_t scale);
  /// Whether a trend of that scale is no larger than what the series usually frees again.
  bool is_usual_fluctuation(const Trend& trend, std::size_t scale);

  Seconds loading_time_;
  History history_;
  std::vector<Scale> scales_;
  std::vector<ActiveTrend> active_;  ///< A member only so that its memory is reused.
};

}  // namespace oomcast::forecast
