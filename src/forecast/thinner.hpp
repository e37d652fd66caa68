#pragma once

#include <cstdint>
#include <optional>

#include "data/series.hpp"

namespace oomcast::forecast {

/// Merges the samples of a long series while they stay within its recent range, since forecasting a sample costs ten
/// times as much as reading it. A sample that comes nearer to the limit is passed on at once. A merged sample has the
/// lowest usage and the highest peak, as in a recording.
class Thinner {
 public:
  /// `age` is the age of the series. Returns the sample to forecast now, if there is one.
  std::optional<Sample> take(const Sample& sample, Seconds age);

  /// Returns the sample that is still held back at the end of the series.
  std::optional<Sample> flush();

  /// How many samples have been merged into others.
  [[nodiscard]] std::int64_t merged() const { return merged_; }

 private:
  /// The range of usage minus limit, so that a falling limit counts as growth.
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
