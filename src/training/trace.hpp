#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/series.hpp"
#include "training/statistics.hpp"

namespace oomcast::training {

/// A whole series, and what became of it.
struct Trace {
  Kind kind = Kind::host;
  std::vector<Sample> samples;  ///< At least one. Times count from the first.
  /// When a leak began that meets the limit at the last sample. Empty if the trace is healthy.
  std::optional<Seconds> onset;

  [[nodiscard]] Seconds end() const { return samples.back().time; }
};

/// There must be a sample.
inline Bytes median_usage(std::span<const Sample> samples) {
  std::vector<Bytes> usage(samples.size());
  std::ranges::transform(samples, usage.begin(), &Sample::used);
  return quantile_of(std::move(usage), 0.5);
}

}  // namespace oomcast::training
