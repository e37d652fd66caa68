#pragma once

#include <cstdint>
#include <optional>

#include "data/series.hpp"

namespace oomcast::forecast {

/// Merges the samples of a long series for as long as they stay within the range that it has kept to lately, since
/// forecasting a sample costs ten times as much as reading it. One that comes nearer to the limit is passed on at once.
/// A merged sample has the lowest usage and the highest peak, as in a recording.
class Thinner {
 public:
  /// `age` is that of the series. Returns what is to be forecast now, if anything.
  std::optional<Sample> take(const Sample& sample, Seconds age);

  /// What is still held back at the end.
  std::optional<Sample> flush();

  /// How many samples have gone into others.
  [[nodiscard]] std::int64_t merged() const { return merged_; }

 private:
  /// Of the usage less the limit, so that a limit that falls counts as growth.
  struct Range {
    Bytes low;
    Bytes high;
    Seconds since;
  };

  std::optional<Range> range_;
  std::optional<Sample> held_;
  Seconds passed_at_{};
  std::int64_t merged_ = 0;
};

}  // namespace oomcast::forecast
