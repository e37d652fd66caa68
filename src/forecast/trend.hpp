// Finds steady growth in one window of a series.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/forecast.hpp"
#include "forecast/history.hpp"

namespace oomcast::forecast {

/// A window is cut into this many blocks. Leaks show in the blocks' minima, which spikes do not move.
inline constexpr std::size_t blocks_per_window = 8;

struct Trend {
  Seconds lasted{};  ///< The window's length, less any gaps.
  Seconds end{};
  Bytes rise;        ///< From the first block's minimum to the last one's.
  Bytes level;       ///< Typical usage at `end`.
  Bytes peak_above;  ///< How far the recurring peaks stand above `level`.

  /// Over how many blocks the rise is spread: (Σ gain)² / Σ gain², for the seven gains from block to block.
  /// It is 7 for a straight line, n for n equal steps and 1 for a single step; noise and falls lower it.
  double spread = 0;

  BytesPerSecond rate;               ///< At `end`.
  double rate_error = 0;             ///< The standard error of `rate`, as a share of it.
  double acceleration = 0;           ///< In bytes per second per second; zero unless the window clearly bends upwards.
  std::optional<Bytes> yet_to_come;  ///< If the window clearly bends downwards, how much more it will rise.
  bool resting = false;              ///< The last block did not rise.
  BytesPerSecond limit_fall;         ///< How fast neighbours take the headroom; zero unless they do so steadily.
};

/// The growth that runs from one end of `window` to the other, if there is such growth.
std::optional<Trend> find_trend(std::span<const Bucket> window);

/// When the recurring peaks will meet `limit`, counted from `now`.
TimeLeft time_left(const Trend& trend, Seconds now, Bytes limit);

}  // namespace oomcast::forecast
