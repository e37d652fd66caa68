// Turns a series into the network's input.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/series.hpp"
#include "forecast/model/model.hpp"

namespace oomcast::forecast {

/// One `cell_time` of a series. Sizes are in bytes.
struct Cell {
  float low = 0;
  float mean = 0;
  float high = 0;
  float limit = 0;        ///< Zero if unknown.
  float samples = 0;      ///< Zero if the cell was interpolated between two samples.
  float utilization = 0;  ///< Zero if unknown, and otherwise from 1 to 2.
  float temperature = 0;  ///< Zero if unknown, and otherwise from 1 to 2 for 0 to 100 °C.
};

/// The latest hours of a series on an even time grid, whatever its sampling interval.
class Grid {
 public:
  static constexpr std::size_t reach = window_points * cells_per_point.back();

  /// Keeps at least the latest `kept` cells.
  explicit Grid(std::size_t kept = reach) : kept_(kept) {}

  /// Returns whether the sample began a new cell.
  bool add(const Sample& sample);

  /// Oldest first. The last may get more samples.
  [[nodiscard]] std::span<const Cell> cells() const { return cells_; }

  /// How many cells there have been.
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] Seconds age() const { return static_cast<double>(count_) * cell_time; }

  [[nodiscard]] std::vector<double> save() const;
  [[nodiscard]] static std::optional<Grid> restore(std::span<const double> state);

 private:
  void fill(std::size_t missing, const Cell& next);

  std::size_t kept_;
  std::vector<Cell> cells_;
  std::size_t count_ = 0;
  Seconds origin_{};
};

/// Sizes are measured from `level` in units of `headroom`, so that one model serves any card or host.
struct Normalization {
  Bytes level;     ///< Usage now.
  Bytes headroom;  ///< From the recent peak to the limit.

  /// Convert a size to the scale of the path heads, and back.
  [[nodiscard]] float encode(Bytes used) const;
  [[nodiscard]] Bytes decode(float value) const;
};

/// Fills `input` for the grid's last cell, without allocating. Returns nothing if the limit is unknown or already
/// reached, or if the series is too young.
std::optional<Normalization> make_input(const Grid& grid, Kind kind, Input& input);

}  // namespace oomcast::forecast
