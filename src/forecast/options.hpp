#pragma once

#include <optional>

#include "core/forecast.hpp"
#include "forecast/thresholds.hpp"

namespace oomcast::forecast {

/// What the user or the job's scheduler can say about how a job is to be forecast.
struct Options {
  Engine engine = Engine::rules;
  Seconds loading_time = threshold::loading_time;
  std::optional<Seconds> job_end;  ///< When a scheduler will end the job, on the samples' clock.
};

}  // namespace oomcast::forecast
