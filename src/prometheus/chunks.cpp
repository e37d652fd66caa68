#include "prometheus/chunks.hpp"

#include <algorithm>
#include <cmath>

namespace oomcast::prometheus {
namespace {

/// A stretch without series says little of the next, so chunks grow by steps.
constexpr std::int64_t chunk_growth = 8;

}  // namespace

Chunks::Chunks(Moment from, Seconds step) : step_(std::chrono::round<std::chrono::milliseconds>(step)) {
  skip_to(from);
}

void Chunks::skip_to(Moment time) {
  next_ = std::max(next_, static_cast<std::int64_t>(std::ceil(time.time_since_epoch() / step_)));
}

bool Chunks::advance(Moment until, const Fetch& fetch) {
  const auto due = static_cast<std::int64_t>(std::floor(until.time_since_epoch() / step_)) - next_ + 1;
  if (due <= 0) return false;
  const Range range{next(), step_, std::min(due, points_)};
  try {
    const auto series = std::max<std::int64_t>(static_cast<std::int64_t>(fetch(range)), 1);
    next_ += range.count;
    points_ = std::clamp<std::int64_t>(usual_samples / series, 1, std::min(ceiling_, chunk_growth * points_));
  } catch (const QueryError& error) {
    if (error.reason != QueryError::Reason::too_large || range.count == 1) throw;
    points_ = ceiling_ = range.count / 2;
  }
  return true;
}

}  // namespace oomcast::prometheus
