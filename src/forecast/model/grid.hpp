#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/series.hpp"
#include "forecast/model/shape.hpp"

namespace oomcast::forecast {

/// A series over `cell_time`, in bytes.
struct Cell {
  float low = 0;
  float mean = 0;
  float high = 0;
  float limit = 0;        ///< Zero if unknown.
  float samples = 0;      ///< Zero where the cell was filled in between two samples.
  float utilization = 0;  ///< Zero if unknown, and otherwise from 1 to 2.
  float temperature = 0;  ///< Likewise, for 0 to 100 °C.
};

/// The latest hours of a series on an even time grid, whatever its own pace.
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

}  // namespace oomcast::forecast
