// What a series normally does, which growth has to exceed.
#pragma once

#include <span>

#include "forecast/rules/history.hpp"

namespace oomcast::forecast {

/// How a series gives memory back, as quantiles of its falls at one time scale.
struct Habits {
  /// The usual gradual rise that is then undone, as at the end of an epoch, and how long it takes. Once is a habit.
  Bytes tooth;
  Seconds tooth_time{};

  /// The median of the falls, if they are frequent.
  Bytes noise;
};

Habits find_habits(std::span<const Bucket> buckets);

}  // namespace oomcast::forecast
