// Finds steady growth in one window of a series.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "data/forecast.hpp"
#include "forecast/rules/history.hpp"

namespace oomcast::forecast {

/// A window is cut into this many blocks. Leaks show in the blocks' minima, which spikes do not move.
inline constexpr std::size_t blocks_per_window = 8;

struct Trend {
  Seconds lasted{};  ///< The window's length, less any gaps.
  Seconds end{};
  Bytes rise;        ///< From the first block's minimum to the last one's.
  Bytes level;       ///< Typical usage at `end`.
  Bytes peak_above;  ///< How far the recurring peaks stand above `level`.

  Bytes peak_doubt;  ///< How much lower they have also been.
  Bytes highest;     ///< In the window's second half.

  /// Over how many blocks the rise is spread: (Σ gain)² / Σ gain², for the seven gains from block to block.
  /// It is 7 for a straight line, n for n equal steps and 1 for a single step; noise and falls lower it.
  double spread = 0;

  BytesPerSecond rate;      ///< At `end`.
  double rate_doubt = 1;    ///< The rate to come is meant to be within this factor of `rate` four times in five.
  double acceleration = 0;  ///< In bytes per second per second; zero unless the window clearly bends upwards.
  std::optional<Bytes> yet_to_come;  ///< If the window clearly bends downwards, how much more it will rise.
  bool resting = false;              ///< It has risen little or not at all lately.
  BytesPerSecond limit_fall;         ///< How fast neighbours take the headroom; zero unless they do so steadily.
};

/// The noticeable growth that runs from one end of `window` to the other, if there is such growth.
std::optional<Trend> find_trend(std::span<const Bucket> window);

/// What the latest samples say, which a window may not yet hold.
struct Present {
  Seconds time{};
  Bytes settled;  ///< The lowest of the last few samples.
  Bytes highest;  ///< Since the window's end.
};

/// When the recurring peaks will meet `limit`.
TimeLeft time_left(const Trend& trend, const Present& present, Bytes limit);

}  // namespace oomcast::forecast
