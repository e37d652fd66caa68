#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "notify/channel.hpp"
#include "notify/news.hpp"
#include "notify/outbox.hpp"

namespace oomcast::notify {

/// What one watcher last said of a topic.
struct Voice {
  Bulletin latest;
  Bulletin will;
};

struct Topic {
  std::map<std::string, Voice> voices;  ///< By run.
  std::optional<Bulletin> told;         ///< The last message. An incident is open while that is a forecast.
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

  void hear(const News& news, const Channel& channel, Moment now, Outbox& outbox);

  /// Does what the passing of time calls for. `is_watched` says whether a run's watcher is still there.
  void review(const std::function<bool(const std::string&)>& is_watched, const Channel& channel, Moment now,
              Outbox& outbox);

  /// Whether any topic has a watcher that has yet to say how it ended.
  [[nodiscard]] bool any_watched() const;

  /// Whether `review` may soon have something to do.
  [[nodiscard]] bool is_busy(Moment now) const;
};

}  // namespace oomcast::notify
