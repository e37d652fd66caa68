#pragma once

#include <cstdint>
#include <string>
#include <unordered_set>

#include "prometheus/measure.hpp"

namespace oomcast::prometheus {

/// Makes the bodies of remote write 1.0. It remembers the series, to mark as stale those that have gone.
class WriteRequests {
 public:
  /// These stand for the `job` and `instance` that a scrape would add.
  explicit WriteRequests(std::string instance) : instance_(std::move(instance)) {}

  /// Each body's samples are later than the last one's, even if the clock has been set back.
  std::string next(const Measures& measures, Moment time);

 private:
  std::string instance_;
  std::unordered_set<std::string> standing_;  ///< Each series' labels, encoded.
  std::int64_t last_ms_ = 0;
};

}  // namespace oomcast::prometheus
