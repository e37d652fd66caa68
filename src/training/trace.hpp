#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/series.hpp"

namespace oomcast::training {

/// A whole series, labelled as healthy or leaking.
struct Trace {
  Kind kind = Kind::host;
  std::vector<Sample> samples;  ///< At least one. Times count from the first.
  /// When the leak began that reaches the limit at the last sample. Empty if the trace is healthy.
  std::optional<Seconds> onset;

  [[nodiscard]] Seconds end() const { return samples.back().time; }
};

/// There must be a sample.
Bytes median_usage(std::span<const Sample> samples);

/// A shorter series teaches nothing about the next hour.
inline constexpr Seconds shortest_trace = 20min;

/// Labels a whole series by how it ended. Growth that stopped was healthy. Growth that lasted to the end was a leak,
/// and if the job was stopped first, the limit is set to the usage that it reached. Returns nothing if the series is
/// too short, or if its job `ran_out` of memory without any growth before.
std::optional<Trace> label_by_ending(Kind kind, std::vector<Sample> samples, bool ran_out);

}  // namespace oomcast::training
