#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "base/units.hpp"

namespace oomcast::diagnose {

/// Identifies something that is measured: a total, an allocation site, a process or a phase.
using MetricId = std::uint32_t;

struct MetricValue {
  MetricId id = 0;
  float value = 0;
};

inline constexpr std::size_t window_blocks = 6;

/// A metric's mean in each block of a window. Means can be added, so several metrics can be judged as one.
struct BlockMeans {
  std::array<double, window_blocks> means{};

  BlockMeans& operator+=(const BlockMeans& other);
};

/// All metrics over one period of time. Rates are per second.
struct Window {
  std::array<double, window_blocks> times{};  ///< The middle of each block, in seconds.
  std::map<MetricId, BlockMeans> metrics;

  [[nodiscard]] BlockMeans of(MetricId id) const;
  [[nodiscard]] Seconds span() const { return Seconds(times.back() - times.front()); }

  /// How fast the metric keeps growing. It is zero for a large but level value, a single step, or a rise that is over.
  /// It tolerates the noise of a sum of few samples.
  [[nodiscard]] double sustained_rate(const BlockMeans& blocks) const;
  [[nodiscard]] double sustained_rate(MetricId id) const { return sustained_rate(of(id)); }

  /// The median of the slopes from block to block, for a metric with little noise.
  [[nodiscard]] double median_rate(MetricId id) const;

  /// The least-squares slope.
  [[nodiscard]] double fitted_rate(MetricId id) const;
};

/// The history of many metrics in bounded memory: the older an entry is, the more samples it averages.
class MetricHistory {
 public:
  /// Metrics with a lower id are never dropped to make room.
  static constexpr MetricId first_optional = 64;

  /// `values` must be sorted by id. A metric that is missing counts as zero.
  void add(Seconds time, std::vector<MetricValue> values);

  /// The metrics up to `last_id`, from `from` to `until`. The window starts earlier if that period has too few samples,
  /// and is empty if the whole history has too few.
  [[nodiscard]] std::optional<Window> window(Seconds from, Seconds until,
                                             MetricId last_id = std::numeric_limits<MetricId>::max()) const;

  struct Point {
    Seconds time{};
    double value = 0;
  };

  /// One metric's value in each entry that ends between the two times, oldest first.
  [[nodiscard]] std::vector<Point> points_of(MetricId id, Seconds from, Seconds until) const;

 private:
  struct Entry {
    Seconds first{};
    Seconds last{};
    std::uint64_t samples = 1;
    std::vector<MetricValue> values;
  };

  std::deque<Entry> entries_;  ///< Oldest first.
};

}  // namespace oomcast::diagnose
