// Why a job failed, as its own words tell it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/units.hpp"

namespace oomcast {

struct Problem {
  std::string kind;  ///< Empty for a failure that no signature knows.
  std::string summary;
  std::optional<std::int64_t> line;
  std::string evidence;
  std::optional<Bytes> requested;
  std::string arithmetic;  ///< What the figures of an out-of-memory message add up to.
  std::string history;     ///< What the memory did before, if it was watched.
  std::string advice;

  friend bool operator==(const Problem&, const Problem&) = default;
};

struct Explanation {
  std::vector<Problem> problems;  ///< The root cause first.
  std::vector<Problem> warnings;  ///< What the job got past, in the order of the log.
  /// A failure that no signature knows, unless the root cause is certain all the same.
  std::optional<Problem> unexplained;

  [[nodiscard]] bool has_failure() const { return !problems.empty() || unexplained; }

  friend bool operator==(const Explanation&, const Explanation&) = default;
};

}  // namespace oomcast
