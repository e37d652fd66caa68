// What is normal for a job that has run before.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace oomcast {

/// One kind of memory in one healthy run.
struct MemoryPattern {
  Seconds warm_up{};  ///< Until usage first came near its peak.
  Bytes plateau;      ///< The typical usage after that.
  Bytes peak;
  std::optional<Seconds> period;

  /// The lowest and highest usage in stretches of the job's age. The first ends at 1 s, and each is a tenth longer than
  /// the one before.
  std::vector<Bytes> lows;
  std::vector<Bytes> highs;

  friend bool operator==(const MemoryPattern&, const MemoryPattern&) = default;
};

struct RunPattern {
  std::string gpu_model;                        ///< Empty if it used no GPU.
  std::map<std::string, MemoryPattern> memory;  ///< By the series' name, without a GPU's number.

  friend bool operator==(const RunPattern&, const RunPattern&) = default;
};

struct Profile {
  std::string job;               ///< Its name, or its command.
  std::vector<RunPattern> runs;  ///< Oldest first.

  friend bool operator==(const Profile&, const Profile&) = default;
};

}  // namespace oomcast
