// What a series normally does, which growth has to exceed.
#pragma once

#include <span>

#include "forecast/history.hpp"

namespace oomcast::forecast {

/// How much the series usually gives back, from quantiles of its falls within `buckets`.
///
/// One fall is a habit if it undid a gradual rise, as at the end of an epoch. The end of a plateau or of a spike says
/// nothing about ramps, and counts only when such falls are frequent, as noise.
Bytes usual_fall(std::span<const Bucket> buckets);

}  // namespace oomcast::forecast
