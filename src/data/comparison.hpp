// Two runs side by side, and whether the second one has fixed a leak.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "data/report.hpp"

namespace oomcast {

/// Ordered from best to worst.
enum class Change : std::uint8_t { no_leak, fixed, inconclusive, improved, not_fixed, worse, new_leak };
template <>
inline constexpr auto names<Change> =
    name_list("no-leak", "fixed", "inconclusive", "improved", "not-fixed", "worse", "new-leak");

/// Why a change is inconclusive.
enum class Doubt : std::uint8_t { before_too_short, after_too_short, still_grows, freed, not_watched, killed, failed };
template <>
inline constexpr auto names<Doubt> =
    name_list("before-too-short", "after-too-short", "still-grows", "freed", "not-watched", "killed", "failed");

/// The figures of one resource in one run.
struct RunFigures {
  Verdict verdict = Verdict::unknown;
  Bytes start;  ///< The usage after start-up.
  Bytes peak;
  std::optional<BytesPerSecond> growth;  ///< Without a leak, it is `late_slope_of` the run, and may be negative.
  std::optional<Bytes> growth_per_step;
  bool was_freed = false;  ///< Memory was freed late in the run, so `growth` is from before that.
};

struct ResourceChange {
  Series series;
  std::optional<RunFigures> before;
  std::optional<RunFigures> after;
  Change change = Change::no_leak;
  std::optional<Doubt> doubt;
  std::optional<double> remaining;  ///< The second run's growth as a share of the first run's leak.
  bool is_by_steps = false;         ///< `remaining` compares growth per step, and not per hour.
  std::optional<Seconds> needed;    ///< How long the second run must be to give an answer.
};

struct ComparedRun {
  Report report;
  std::optional<double> steps_per_s;
};

struct Comparison {
  ComparedRun before;
  ComparedRun after;
  std::vector<ResourceChange> resources;  ///< The worst change comes first.

  [[nodiscard]] Change change() const { return resources.empty() ? Change::inconclusive : resources.front().change; }
};

}  // namespace oomcast
