// What can be scored: oomcast's engines, and the alert rules that people use without it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "forecast/options.hpp"
#include "training/trace.hpp"

namespace oomcast::training {

/// An alert that is meant to interrupt someone.
struct Warning {
  Seconds time{};
  std::optional<TimeLeft> time_left;  ///< Its ends are equal if there is no interval.
};

struct Detector {
  std::string name;
  std::function<std::vector<Warning>(const Trace&)> warnings;
};

/// Replays as `oomcast analyze` does.
Detector engine_detector(forecast::EngineChoice engine, const forecast::SharedModel& model);

/// Each time that usage passes 90% of the limit.
Detector threshold_detector();

/// Prometheus's `predict_linear(used[window], 3600) > limit` with `for: hold`, sent again every 10 minutes.
Detector linear_detector(Seconds window, Seconds hold);

}  // namespace oomcast::training
