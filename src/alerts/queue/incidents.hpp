#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "alerts/channel.hpp"
#include "alerts/message.hpp"
#include "alerts/queue/outbox.hpp"

namespace oomcast::alerts {

/// What a watcher has to say. Whether it becomes a message is for each channel's `Incidents` to decide.
struct AlertUpdate {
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
  AlertMessage bulletin;
  /// With a forecast: what to say if nothing more is heard from this watcher.
  AlertMessage will;
};

/// An agent gives each job the run `ITS OWN/THE JOB'S`. All of them are watched for as long as the agent is there.
inline std::string watcher_of(const std::string& run) { return run.substr(0, run.find('/')); }

}  // namespace oomcast::alerts

template <>
inline constexpr auto oomcast::names<oomcast::alerts::AlertUpdate::Kind> =
    name_list("forecast", "event", "ended", "failed", "died");

namespace oomcast::alerts {

/// What one watcher last said of a topic.
struct Voice {
  AlertMessage latest;
  AlertMessage will;
};

struct Topic {
  std::map<std::string, Voice> voices;  ///< By run.
  std::optional<AlertMessage> told;     ///< The last message. An incident is open while that is a forecast.
  std::optional<Moment> calmer_since;
  int falls = 0;  ///< Each doubles the time to settle, so that a forecast that hovers gives few messages.
  Moment touched;
  Moment reminded;

  [[nodiscard]] bool is_open() const { return told && told->is_forecast(); }
};

/// Turns the news of all the watchers on a host into the threads of messages of one channel. No I/O.
struct Incidents {
  /// The same event or death is not told again within this time.
  static constexpr Seconds quiet_time = 10min;

  std::map<std::string, Topic> topics;
  std::map<std::string, Moment> events;  ///< When each was last told, by its likeness.

  void hear(const AlertUpdate& news, const Channel& channel, Moment now, Outbox& outbox);

  /// Does what the passing of time calls for. `is_watched` says whether a run's watcher is still there.
  void review(const std::function<bool(const std::string&)>& is_watched, const Channel& channel, Moment now,
              Outbox& outbox);

  /// Whether any topic has a watcher that has yet to say how it ended.
  [[nodiscard]] bool any_watched() const;

  /// Whether `review` may soon have something to do.
  [[nodiscard]] bool is_busy(Moment now) const;
};

}  // namespace oomcast::alerts
