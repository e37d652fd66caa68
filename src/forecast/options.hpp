#pragma once

#include <cstdint>
#include <optional>

#include "data/forecast.hpp"
#include "data/profile.hpp"
#include "forecast/model/model.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

/// `automatic` is the model with its circuit breaker, and `model` is the model without the breaker.
enum class EngineChoice : std::uint8_t { automatic, rules, model };

/// How to forecast one job. The values come from the user, the job's scheduler and its earlier runs.
struct Options {
  EngineChoice engine = EngineChoice::automatic;
  Seconds loading_time = threshold::loading_time;
  std::optional<Seconds> job_end;  ///< When a scheduler will end the job, on the samples' clock.
  SharedModel model;               ///< If null, the rules decide.
  SharedModel candidate;           ///< Runs beside `model`, and raises no alerts.
  Profile profile;
  Seconds job_age{};  ///< The job's age when the samples' clock began.
  /// The agent watches many jobs for weeks. It builds no profile, rescues no job, and keeps shorter histories.
  bool is_for_agent = false;
};

}  // namespace oomcast::forecast

template <>
inline constexpr auto oomcast::names<oomcast::forecast::EngineChoice> = name_list("auto", "rules", "model");
