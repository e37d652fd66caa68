#pragma once

#include <cstdint>
#include <optional>

#include "data/forecast.hpp"
#include "data/profile.hpp"
#include "forecast/model/model.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

/// `automatic` is the model behind its circuit breaker, and `model` is the model without it.
enum class EngineChoice : std::uint8_t { automatic, rules, model };

/// What the user, the job's scheduler and its earlier runs can say about how a job is to be forecast.
struct Options {
  EngineChoice engine = EngineChoice::automatic;
  Seconds loading_time = threshold::loading_time;
  std::optional<Seconds> job_end;  ///< When a scheduler will end the job, on the samples' clock.
  SharedModel model;               ///< Without one, the rules decide.
  SharedModel candidate;           ///< Runs in the shadow of `model`.
  Profile profile;
  Seconds job_age{};  ///< When the samples' clock began.
  /// For one of many jobs that are watched for weeks: no pattern is drawn for a profile, and old alerts are dropped.
  bool is_compact = false;
};

}  // namespace oomcast::forecast

template <>
inline constexpr auto oomcast::names<oomcast::forecast::EngineChoice> = name_list("auto", "rules", "model");
