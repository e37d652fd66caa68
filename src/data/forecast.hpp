// Forecasts for a series, and the alerts that they lead to.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"
#include "data/bound.hpp"
#include "data/series.hpp"

namespace oomcast {

enum class Verdict : std::uint8_t { unknown, stable, leak };
template <>
inline constexpr auto names<Verdict> = name_list("unknown", "stable", "leak");

enum class Engine : std::uint8_t { rules, model };
template <>
inline constexpr auto names<Engine> = name_list("rules", "model");

/// Ordered by urgency.
enum class Level : std::uint8_t { resolved, info, warning, critical };
template <>
inline constexpr auto names<Level> = name_list("resolved", "info", "warning", "critical");

/// Why an alert is raised: the job's own memory grows, or processes outside the job take the headroom.
enum class Reason : std::uint8_t { growth, neighbour };
template <>
inline constexpr auto names<Reason> = name_list("growth", "neighbour");

/// The time until memory runs out, with the range in which it probably lies.
struct TimeLeft {
  Seconds expected{};
  Seconds low{};
  Seconds high{};

  friend bool operator==(const TimeLeft&, const TimeLeft&) = default;
};

/// A leak, counted in training steps.
struct StepForecast {
  std::int64_t now = 0;
  std::int64_t began = 0;
  Bytes growth;  ///< Per step.
  std::optional<std::int64_t> runs_out;

  friend bool operator==(const StepForecast&, const StepForecast&) = default;
};

/// What a comparison with other jobs and ranks shows about a leak.
struct PeerEvidence {
  int seen_in = 0;              ///< The number of other jobs that had the same leak.
  int steady_peers = 0;         ///< The number of peers that do not grow like this. Zero if the growth is not unusual.
  std::optional<int> odd_rank;  ///< The one rank that grows while the others do not.
  bool is_decisive = false;     ///< The forecast is convincing only because of the other jobs.

  [[nodiscard]] bool is_informative() const { return seen_in > 0 || steady_peers > 0; }

  friend bool operator==(const PeerEvidence&, const PeerEvidence&) = default;
};

struct Forecast {
  Verdict verdict = Verdict::unknown;
  std::optional<BytesPerSecond> growth;  ///< Empty unless the verdict is `leak`.
  std::optional<TimeLeft> time_left;     ///< Empty while usage is not heading for a known limit.
  Seconds lasted{};                      ///< How long the growth has been seen.
  std::optional<double> confidence;      ///< From 0 to 1: how strong the evidence of growth is.
  bool convincing = false;               ///< The evidence is strong enough for a warning.
  Engine engine = Engine::rules;
  std::optional<StepForecast> steps;  ///< Empty unless the verdict is `leak` and the job's steps are counted.
  bool is_tentative = false;          ///< It may warn but not stop the job, since this may be a queue that is filling.
  Seconds idle{};  ///< How long the growth has paused because no step was taken. `lasted` omits this.
  PeerEvidence peer_evidence;
  bool matches_profile = false;    ///< Earlier healthy runs of the job used as much at this age. It is not stored.
  std::optional<Ceiling> ceiling;  ///< Empty unless the job has shown where its growth ends.

  /// Whether the series is rising, but is too short for a verdict. Other `unknown` forecasts have seen no growth.
  [[nodiscard]] bool is_withheld() const { return verdict == Verdict::unknown && lasted > 0s; }

  /// Whether the leak is a loop that fitted in memory, and so may have been collecting the job's results.
  [[nodiscard]] bool may_be_results() const {
    return verdict == Verdict::leak && ceiling && ceiling->explains_growth();
  }

  friend bool operator==(const Forecast&, const Forecast&) = default;
};

/// One number of a forecast, under the name that it has in JSON.
struct ForecastFigure {
  std::string_view name;
  std::optional<double> value;
  bool is_whole = false;  ///< A count of steps, bytes or jobs.
};

/// The one list from which JSON, the channels' messages and the hooks' status take a forecast's numbers.
inline auto figures_of(const Forecast& forecast) {
  const auto& [left, steps, peers] = std::tie(forecast.time_left, forecast.steps, forecast.peer_evidence);
  const auto known = [](const auto& number) { return std::optional(static_cast<double>(number)); };
  constexpr auto unknown = std::nullopt;
  return std::to_array<ForecastFigure>({
      {"growth_bytes_per_s", forecast.growth ? known(forecast.growth->count()) : unknown},
      {"eta_s", left ? known(left->expected.count()) : unknown},
      {"eta_low_s", left ? known(left->low.count()) : unknown},
      {"eta_high_s", left ? known(left->high.count()) : unknown},
      {"ceiling_bytes", forecast.ceiling ? known(forecast.ceiling->usage.rounded()) : unknown, true},
      {"confidence", forecast.confidence},
      {"step", steps ? known(steps->now) : unknown, true},
      {"growth_bytes_per_step", steps ? known(steps->growth.count()) : unknown, true},
      {"began_step", steps ? known(steps->began) : unknown, true},
      {"eta_step", steps && steps->runs_out ? known(*steps->runs_out) : unknown, true},
      {"seen_in_jobs", peers.seen_in, true},
      {"unlike_peers", peers.steady_peers, true},
      {"odd_rank", peers.odd_rank, true},
  });
}

/// Growth whose cause is to be found. It ran at `rate` for `lasted`, and up to the time `until`.
struct Growth {
  Seconds until{};
  Seconds lasted{};
  BytesPerSecond rate;
  std::optional<Bytes> per_step;  ///< Empty unless the job's steps are counted.
};

struct Leak {
  Series series;
  Growth growth;
  bool is_excess_data = false;  ///< The job is visibly loading or collecting more data than fits.
};

/// The process outside the job that takes the job's headroom fastest.
struct Neighbour {
  int pid = 0;
  std::string name;
  BytesPerSecond growth;
};

struct Alert {
  Seconds time{};
  Level level = Level::info;
  Forecast forecast;
  Bytes used;
  std::optional<Bytes> limit;
  bool job_ends_first = false;     ///< The job's time limit or the end of its loop comes before memory runs out.
  std::vector<SeriesId> suspects;  ///< The parts of the series that grow.

  /// A resolved alert has the reason of the alert that it withdraws. With `neighbour`, `forecast` is that of the memory
  /// outside the job, while `used` and `limit` are still the job's.
  Reason reason = Reason::growth;
  std::optional<Neighbour> neighbour;  ///< Empty if the process cannot be seen.

  [[nodiscard]] bool warns_of_neighbours() const { return reason == Reason::neighbour && level >= Level::warning; }
};

/// A series with its latest usage, its forecast and its alerts.
struct Resource {
  Series series;
  std::int64_t points = 0;
  Bytes peak;
  Bytes used;
  std::optional<Bytes> limit;
  Forecast forecast;
  std::vector<Alert> alerts;

  [[nodiscard]] Level level() const { return alerts.empty() ? Level::resolved : alerts.back().level; }

  /// The standing alert, if it is about neighbours. Otherwise null.
  [[nodiscard]] const Alert* neighbour_alert() const {
    return !alerts.empty() && alerts.back().warns_of_neighbours() ? &alerts.back() : nullptr;
  }

  /// Whether the job's own growth has ever raised an alert.
  [[nodiscard]] bool has_growth_alert() const { return std::ranges::count(alerts, Reason::growth, &Alert::reason) > 0; }

  /// Whether a summary shows this resource. Host memory and whole GPUs are always shown, and the others if they leak.
  [[nodiscard]] bool is_notable() const {
    return series.id.type == SeriesType::job || series.id.is_whole_gpu() || forecast.verdict == Verdict::leak;
  }
};

/// What the agent saves of a series, so that it can continue after a restart.
struct SavedSeries {
  Series series;
  std::int64_t points = 0;
  Bytes peak;
  std::vector<double> forecaster;     ///< The forecaster's own state.
  std::optional<Alert> active_alert;  ///< The last alert, unless it has been resolved.
};

}  // namespace oomcast
