// Two runs side by side, and whether the second is cured.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/report.hpp"

namespace oomcast {

/// From the best news to the worst.
enum class Change : std::uint8_t { no_leak, fixed, inconclusive, improved, not_fixed, worse, new_leak };
template <>
inline constexpr auto names<Change> =
    name_list("no-leak", "fixed", "inconclusive", "improved", "not-fixed", "worse", "new-leak");

/// Why a change is inconclusive.
enum class Doubt : std::uint8_t { before_too_short, after_too_short, still_grows, freed, not_watched, killed, failed };
template <>
inline constexpr auto names<Doubt> =
    name_list("before-too-short", "after-too-short", "still-grows", "freed", "not-watched", "killed", "failed");

/// How one resource fared in one run.
struct RunFigures {
  Verdict verdict = Verdict::unknown;
  Bytes start;  ///< Once the job has started up.
  Bytes peak;
  std::optional<BytesPerSecond> growth;  ///< Without a leak, the slope of the run's second half. It may be negative.
  std::optional<Bytes> growth_per_step;
  bool was_freed = false;  ///< Memory fell late in the run, so `growth` is from before that.
};

struct ResourceChange {
  Series series;
  std::optional<RunFigures> before;
  std::optional<RunFigures> after;
  Change change = Change::no_leak;
  std::optional<Doubt> doubt;
  std::optional<double> remaining;  ///< The growth after as a share of the leak before.
  bool is_by_steps = false;         ///< That share compares growth per step, and not per hour.
  std::optional<Seconds> needed;    ///< How long the second run must be to tell.
};

struct ComparedRun {
  Report report;
  std::optional<double> steps_per_s;
};

struct Comparison {
  ComparedRun before;
  ComparedRun after;
  std::vector<ResourceChange> resources;  ///< The worst news first.

  [[nodiscard]] Change change() const { return resources.empty() ? Change::inconclusive : resources.front().change; }
};

}  // namespace oomcast
