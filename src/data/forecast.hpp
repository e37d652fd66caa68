// What is concluded from a series: forecasts, and the alerts that they lead to.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/names.hpp"
#include "base/units.hpp"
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
  Bytes growth;  ///< In each step.
  std::optional<std::int64_t> runs_out;

  friend bool operator==(const StepForecast&, const StepForecast&) = default;
};

/// What other jobs and ranks say about a leak.
struct PeerEvidence {
  int seen_in = 0;       ///< The other jobs that had the same leak.
  int steady_peers = 0;  ///< Zero unless it grows unlike its peers.
  std::optional<int> odd_rank;
  bool is_decisive = false;  ///< Without those other jobs, the evidence would not yet be convincing.

  [[nodiscard]] bool says_anything() const { return seen_in > 0 || steady_peers > 0; }

  friend bool operator==(const PeerEvidence&, const PeerEvidence&) = default;
};

struct Forecast {
  Verdict verdict = Verdict::unknown;
  std::optional<BytesPerSecond> growth;  ///< Empty unless the verdict is `leak`.
  std::optional<TimeLeft> time_left;     ///< Empty while usage is not heading for a known limit.
  Seconds lasted{};                      ///< For how long the growth has been seen.
  std::optional<double> confidence;      ///< From 0 to 1: how strong the evidence of growth is.
  bool convincing = false;               ///< The evidence is enough to interrupt someone.
  Engine engine = Engine::rules;
  std::optional<StepForecast> steps;  ///< Empty unless the verdict is `leak` and the job's steps are counted.
  bool is_tentative = false;          ///< Enough to warn, but not to stop a job for: it may be a queue that is filling.
  Seconds idle{};                     ///< How long ago the growth paused, for want of steps. `lasted` is up to then.
  PeerEvidence peer_evidence;

  /// Whether the series is rising, but is too short for a verdict. Other `unknown` forecasts have seen no growth.
  [[nodiscard]] bool is_withheld() const { return verdict == Verdict::unknown && lasted > 0s; }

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

/// Growth that wants explaining: it ran at `rate` for `lasted`, up to `until`.
struct Growth {
  Seconds until{};
  Seconds lasted{};
  BytesPerSecond rate;
  std::optional<Bytes> per_step;  ///< If the job's steps are counted.
};

struct Leak {
  Series series;
  Growth growth;
};

struct Alert {
  Seconds time{};
  Level level = Level::info;
  Forecast forecast;
  Bytes used;
  std::optional<Bytes> limit;
  bool job_ends_first = false;     ///< The job's time limit or last step comes before its memory runs out.
  std::vector<SeriesId> suspects;  ///< The parts of the series that grow.
};

/// A series and all that is known of it.
struct Resource {
  Series series;
  std::int64_t points = 0;
  Bytes peak;
  Bytes used;
  std::optional<Bytes> limit;
  Forecast forecast;
  std::vector<Alert> alerts;

  [[nodiscard]] Level level() const { return alerts.empty() ? Level::resolved : alerts.back().level; }

  /// The host's memory and each GPU's always are. The lesser series are when something is wrong with them.
  [[nodiscard]] bool is_notable() const {
    return series.id.type == SeriesType::job || series.id.is_whole_gpu() || forecast.verdict == Verdict::leak;
  }
};

}  // namespace oomcast
