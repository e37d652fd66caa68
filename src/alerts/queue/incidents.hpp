// Decides which updates become messages.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "alerts/channel.hpp"
#include "alerts/message.hpp"
#include "alerts/queue/outbox.hpp"

namespace oomcast::alerts {

/// What a watcher reports to the sender. Each channel's `Incidents` decides whether it becomes a message.
struct AlertUpdate {
  enum class Kind : std::uint8_t {
    forecast,  ///< At any level, including `resolved`.
    event,
    ended,
    failed,  ///< Not clearly for lack of memory, so it is sent only if an incident is open.
    died,
  };

  Kind kind = Kind::forecast;
  /// Identifies one kind of memory in one job. The watchers of a job's ranks give the same topic.
  std::string topic;
  /// Events with the same key are duplicates.
  std::string event_key;
  Moment run_started;
  AlertMessage message;
  /// Comes with a forecast, and is sent if this watcher disappears.
  AlertMessage lost_message;
};

/// The id of the run that watches `run`. An agent names each job's run `AGENT_RUN/JOB`, and watches them all.
inline std::string watcher_of(const std::string& run) { return run.substr(0, run.find('/')); }

/// One watcher's latest update on a topic.
struct WatcherState {
  AlertMessage latest;
  AlertMessage lost_message;
};

struct Topic {
  std::map<std::string, WatcherState> watchers;  ///< By run.
  std::optional<AlertMessage> last_message;      ///< An incident is open while this is a forecast.
  std::optional<Moment> lower_since;  ///< Since when every watcher has been below the level of `last_message`.
  int falls = 0;  ///< Each fall doubles the settle time, so that a flapping forecast gives few messages.
  Moment updated_at;
  Moment reminded_at;

  [[nodiscard]] bool is_open() const { return last_message && last_message->is_forecast(); }
};

/// Turns the updates of all the watchers on a host into the messages of one channel. No I/O.
struct Incidents {
  /// The same event or death is not sent again within this time.
  static constexpr Seconds quiet_time = 10min;

  std::map<std::string, Topic> topics;
  std::map<std::string, Moment> events;  ///< When each event was last sent, by its key.

  void apply(const AlertUpdate& update, const Channel& channel, Moment now, Outbox& outbox);

  /// Posts the messages that are due by `now`: all-clears, lost watchers and reminders. `is_watched` says whether a
  /// run's watcher is alive.
  void review(const std::function<bool(const std::string&)>& is_watched, const Channel& channel, Moment now,
              Outbox& outbox);

  /// Whether any topic has a watcher that has not yet reported the job's end.
  [[nodiscard]] bool any_watched() const;

  /// Whether `review` may soon have something to do.
  [[nodiscard]] bool is_busy(Moment now) const;
};

}  // namespace oomcast::alerts

template <>
inline constexpr auto oomcast::names<oomcast::alerts::AlertUpdate::Kind> =
    name_list("forecast", "event", "ended", "failed", "died");
