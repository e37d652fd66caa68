// What is normal for a job that has run before.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace oomcast {

/// One kind of memory in one healthy run.
struct MemoryPattern {
  Seconds warm_up{};  ///< The time until usage first came near its peak.
  Bytes plateau;      ///< The median usage after the warm-up.
  Bytes peak;
  std::optional<Seconds> period;

  /// The lowest and highest usage in each bin of the job's age. Bin n ends at 1.1ⁿ seconds.
  std::vector<Bytes> lows;
  std::vector<Bytes> highs;

  friend bool operator==(const MemoryPattern&, const MemoryPattern&) = default;
};

struct RunPattern {
  std::string gpu_model;                        ///< Empty if the run used no GPU.
  std::map<std::string, MemoryPattern> memory;  ///< By the series' name, without a GPU's number.

  friend bool operator==(const RunPattern&, const RunPattern&) = default;
};

struct Profile {
  std::string job;               ///< The job's name, or else its command.
  std::vector<RunPattern> runs;  ///< Oldest first.
  std::string project;           ///< The job's working directory. A stored profile that lacks it belongs to no job.

  friend bool operator==(const Profile&, const Profile&) = default;
};

/// The notice in a report whose profile has excused growth.
inline constexpr std::string_view excused_growth_notice =
    "some growth was not counted as a leak, because the earlier runs in the job's profile grew as much; --fail-on-leak "
    "ignores the profile";

}  // namespace oomcast
