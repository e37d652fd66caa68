#pragma once

#include <map>
#include <optional>

#include "core/units.hpp"

namespace oomcast::fleet {

/// Tells which of a job's ranks on one node does the growing, by a straight line through each one's memory.
class RankTrends {
 public:
  struct Odd {
    int rank = 0;
    int steady_peers = 0;
  };

  void observe(Seconds time, const std::map<int, Bytes>& by_rank);

  /// Empty unless one rank has most of the job's `growth`, and most others have little.
  [[nodiscard]] std::optional<Odd> odd_one(BytesPerSecond growth) const;

 private:
  /// Welford's running sums.
  struct Line {
    double count = 0;
    double mean_time = 0;
    double mean_size = 0;
    double variation = 0;
    double covariation = 0;
  };

  std::map<int, Line> lines_;
};

}  // namespace oomcast::fleet
