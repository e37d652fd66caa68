#pragma once

#include <optional>

#include "data/forecast.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

/// Remembers the periods in which a series grew, for the verdict on the whole run.
class GrowthLog {
 public:
  /// `forecast` is the forecaster's, with its ceiling. Growth that `is_excused` by the job's profile is no leak.
  void add(const Sample& sample, const Forecast& forecast, bool is_excused);

  /// Notes that the job is still importing. Unless its work has begun, the time so far is not counted as part of it.
  void skip_start_up() {
    if (!latest_ && !first_step_) start_ = now_;
  }

  /// The leak that ran through most of the job's work, although it was not growing at the time `end`. The job may have
  /// been saving or evaluating then, or have freed the memory.
  /// A job `was_cut_short` if it crashed while this memory had room. A loop that fitted was then not its whole work.
  [[nodiscard]] std::optional<Forecast> earlier_leak(Seconds end, bool was_cut_short) const;

  /// Whether the forecaster has kept seeing the latest growth. A few jumps may look like growth for a moment.
  [[nodiscard]] bool is_sustained() const { return latest_ && latest_->is_sustained(); }

  /// Whether the latest growth is only a small rise that follows a load without a pause. A heap takes some time to
  /// settle.
  [[nodiscard]] bool may_be_settling() const { return latest_ && may_be_settling(*latest_); }

  /// The ceiling that the latest growth has kept to, unless the usage has gone well beyond it since.
  [[nodiscard]] std::optional<Ceiling> kept_ceiling(Bytes used) const;

  /// The forecast for a loop that is growing now and that fits, in a job that has not trained. The loop may be a load,
  /// or may turn out to be the job's whole work.
  [[nodiscard]] std::optional<Forecast> undecided_loop(Seconds now) const;

  /// Whether all growth so far has an explanation: it had a ceiling, or training came after it and went on for at least
  /// as many steps as the growth had taken.
  [[nodiscard]] bool is_all_explained() const;

 private:
  struct Period {
    Seconds start{};
    Seconds end{};  ///< The time of its highest usage.
    Bytes top;
    std::int64_t first_step = 0;
    std::int64_t last_step = 0;
    Forecast forecast;  ///< At `end`.
    bool is_excused = false;
    Seconds held_until{};  ///< The last time at which the job had half of `top` or more.
    Seconds seen{};        ///< For how long the forecaster has called it growth.

    [[nodiscard]] bool is_sustained() const {
      return seen >= threshold::least_seen_share * (end - start) ||
             forecast.confidence >= threshold::straight_confidence;
    }
    [[nodiscard]] bool is_harmless() const { return forecast.ceiling && forecast.ceiling->is_harmless(); }
    [[nodiscard]] bool may_be_leak() const {
      const auto& ceiling = forecast.ceiling;
      return !is_excused && !(ceiling && ceiling->explains_growth() && is_buffer(ceiling->kind));
    }
    [[nodiscard]] std::int64_t step_that_explains() const {
      return is_harmless() ? 0 : last_step + std::max<std::int64_t>(last_step - first_step, 1);
    }
    [[nodiscard]] Forecast forecast_at(Seconds now) const;
  };

  void close_latest();
  [[nodiscard]] bool may_be_settling(const Period& period) const;
  [[nodiscard]] bool is_most_of_work(const Period& period, Seconds end, Seconds other_loads) const;

  std::optional<Seconds> start_;
  Seconds now_{};
  std::optional<std::int64_t> first_step_;
  std::int64_t step_ = 0;
  bool is_growing_ = false;

  std::optional<Period> latest_;
  std::optional<Period> longest_;  ///< Among the earlier periods that may be leaks.
  std::optional<Period> last_harmless_;
  Seconds harmless_time_{};  ///< The total length of the earlier periods that were harmless.
  std::int64_t step_that_explains_ = 0;
};

}  // namespace oomcast::forecast
