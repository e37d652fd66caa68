// How a run turned out: whether it died of a lack of memory, and whether it was long enough for a verdict.
#pragma once

#include <optional>
#include <span>

#include "data/report.hpp"

namespace oomcast {

/// A slow leak does not show in a shorter run, and a fast one cannot yet be distinguished from loading.
inline constexpr Seconds brief_run = 2min;

/// A job that fails within this time of a process running out of memory counts as having died of it.
inline constexpr Seconds death_delay = 1min;

/// When one rank fails, the others may wait for it for half an hour before they crash.
inline constexpr Seconds rank_timeout = 35min;

/// The last event in which a process died for lack of this kind of memory, or null.
const Event* last_fatal_oom(std::span<const Event> events, Kind kind);

/// The kind of memory that `problem` says ran out, if it says so.
std::optional<Kind> kind_of_memory_in(const Problem& problem);

struct CauseOfDeath {
  Kind kind = Kind::host;
  std::optional<Event> event;  ///< The kill or the failed allocation, if it was seen.
  bool is_certain = true;      ///< False if the only sign is that the job crashed under a critical alert.
};

/// The only rule for whether a lack of memory ended the job.
std::optional<CauseOfDeath> cause_of_death(const Report& report);

/// The kind of memory whose lack certainly ended the job.
std::optional<Kind> fatal_kind(const Report& report);

/// The slope at the end of the run, if the verdict on the resource is withheld.
std::optional<BytesPerSecond> early_rise(const Report& report, const Resource& resource);

/// Gives the verdict `unknown` to each resource that is still rising at the end of a brief run, unless it leaks, has
/// a ceiling or matches the job's profile. See `Forecast::is_withheld`.
void withhold_early_verdicts(Report& report);

}  // namespace oomcast
