// What goes into the network and what comes out. A change here, or in what features.cpp puts into a channel, needs a
// new version of the model file.
#pragma once

#include <array>
#include <cstddef>

#include "base/units.hpp"

namespace oomcast::forecast {

/// A series is seen through three windows of 60 points, 10 s, 1 min and 6 min apart.
inline constexpr Seconds cell_time = 10s;
inline constexpr std::array<std::size_t, 3> cells_per_point{1, 6, 36};
inline constexpr std::size_t scale_count = cells_per_point.size();
inline constexpr std::size_t window_points = 60;
inline constexpr std::size_t channel_count = 16;
inline constexpr std::size_t context_count = 32;

/// A window is cut into frames. The gates convolve over a frame's points, and the recurrence goes from frame to frame.
inline constexpr std::size_t frame_points = 6;
inline constexpr std::size_t frame_count = window_points / frame_points;
inline constexpr std::size_t kernel_points = 3;

struct Input {
  std::array<float, scale_count * window_points * channel_count> windows{};  ///< By scale, point and channel.
  std::array<float, context_count> context{};
};

inline constexpr std::array<float, 3> quantiles{0.1F, 0.5F, 0.9F};
inline constexpr std::size_t path_points = 30;

/// Where each head stands in the output.
namespace head {
inline constexpr std::size_t exhaustion = 0;  ///< The log-odds that a leak meets the limit within `exhaustion_horizon`.
inline constexpr std::size_t time_left = 1;   ///< If it does, the quantiles of log(time left / `time_unit`).
inline constexpr std::size_t age = time_left + quantiles.size();  ///< And log(the leak's age / `time_unit`).
inline constexpr std::size_t paths = 18;

/// The first of the quantiles of usage at a coming point.
constexpr std::size_t path(std::size_t scale, std::size_t point) {
  return paths + (scale * path_points + point) * quantiles.size();
}
}  // namespace head

inline constexpr Seconds exhaustion_horizon = 2h;
inline constexpr Seconds time_unit = 30min;

inline constexpr std::size_t output_count = head::path(scale_count, 0);
using Output = std::array<float, output_count>;

}  // namespace oomcast::forecast
