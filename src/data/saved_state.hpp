// What the agent keeps of a job across its own restarts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/forecast.hpp"

namespace oomcast {

struct SavedSeries {
  Series series;
  std::int64_t points = 0;
  Bytes peak;
  std::vector<double> forecaster;
  std::optional<Alert> standing;
};

struct SavedState {
  /// Differs for another job that has come to have the same name or pid, also after a reboot.
  std::string incarnation;
  Seconds origin{};  ///< When the samples' clock began, as time since the boot.
  std::vector<SavedSeries> series;
};

}  // namespace oomcast
