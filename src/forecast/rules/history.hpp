// The history of one series, as the rules see it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "data/series.hpp"

namespace oomcast::forecast {

/// Consecutive samples, reduced to their envelope.
struct Bucket {
  Seconds start{};
  Seconds end{};
  Bytes low;
  Bytes mean;
  Bytes high;
  Bytes limit;  ///< At the last sample; zero if unknown.

  /// Extends the envelope by the next bucket. The caller updates `mean`, since only it knows the weights.
  void extend(const Bucket& later) {
    end = later.end;
    low = std::min(low, later.low);
    high = std::max(high, later.high);
    limit = later.limit;
  }
};

/// A series at every time scale, in bounded memory.
///
/// Scale k holds the latest `depth` buckets of 2^k samples each. A sample completes two buckets on average.
/// Buckets count samples, not seconds, so the same code serves a 10 ms sampler and a log with a row a minute.
class History {
 public:
  static constexpr std::size_t depth = 64;
  static constexpr std::size_t max_scales = 24;  ///< The last spans 62 days of 10 ms samples.

  /// Returns how many scales, from the finest up, got a new bucket.
  std::size_t add(const Sample& sample);

  [[nodiscard]] std::size_t scales() const { return scales_.size(); }
  [[nodiscard]] std::uint64_t samples() const { return samples_; }

  /// The time from the first sample to the last. There must be a sample.
  [[nodiscard]] Seconds age() const { return scales_.front().back().end - scales_.back().front().start; }

  /// Oldest first.
  [[nodiscard]] std::span<const Bucket> buckets(std::size_t scale) const { return scales_.at(scale); }

  [[nodiscard]] std::vector<double> save() const;
  [[nodiscard]] static std::optional<History> restore(std::span<const double> state);

 private:
  std::vector<std::vector<Bucket>> scales_;
  std::uint64_t samples_ = 0;
};

/// How a series normally rises and falls at one time scale. Growth has to exceed this.
struct Fluctuation {
  /// The usual gradual rise that is then freed, as at the end of an epoch, and how long it takes.
  Bytes tooth;
  Seconds tooth_time{};

  /// The median of the falls, if they are frequent.
  Bytes noise;
};

Fluctuation fluctuation_of(std::span<const Bucket> buckets);

}  // namespace oomcast::forecast
