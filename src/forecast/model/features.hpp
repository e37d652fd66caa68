// Turns a series into the network's input.
#pragma once

#include <optional>

#include "forecast/model/grid.hpp"

namespace oomcast::forecast {

/// What sizes are measured from and by, so that one model serves any card or host.
struct Yardstick {
  Bytes level;     ///< Usage now.
  Bytes headroom;  ///< From the recent peak to the limit.

  /// A size as the path heads give it, and back.
  [[nodiscard]] float encode(Bytes used) const;
  [[nodiscard]] Bytes decode(float value) const;
};

/// Fills `input` for the grid's last cell, without allocating. Returns nothing if there is nothing to forecast: the
/// limit is unknown or already met, or the series is too young.
std::optional<Yardstick> make_input(const Grid& grid, Kind kind, Input& input);

}  // namespace oomcast::forecast
