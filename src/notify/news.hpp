#pragma once

#include <cstdint>
#include <string>

#include "core/bulletin.hpp"

namespace oomcast::notify {

/// What a watcher has to say. Whether it becomes a message is for each channel's `Incidents` to decide.
struct News {
  enum class Kind : std::uint8_t {
    forecast,  ///< At any level, `resolved` too.
    event,
    ended,
    failed,  ///< Not plainly for lack of memory, so it is told only in an incident that is open.
    died,
  };

  Kind kind = Kind::forecast;
  /// Watchers that give the same topic speak of the same trouble: one kind of memory, in the ranks of one job.
  std::string topic;
  /// Events that give the same are told once.
  std::string likeness;
  Moment run_started;
  Bulletin bulletin;
  /// With a forecast: what to say if nothing more is heard from this watcher.
  Bulletin will;
};

/// An agent gives each job the run `ITS OWN/THE JOB'S`. All of them are watched for as long as the agent is there.
inline std::string watcher_of(const std::string& run) { return run.substr(0, run.find('/')); }

}  // namespace oomcast::notify

template <>
inline constexpr auto oomcast::names<oomcast::notify::News::Kind> =
    name_list("forecast", "event", "ended", "failed", "died");
