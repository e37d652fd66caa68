#include "alerts/queue/incidents.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace oomcast::alerts {
namespace {

/// The settle time grows to at most 32 times the configured one, which is about an hour by default.
constexpr int most_doublings = 5;
/// How long a closed incident is remembered.
constexpr Seconds closed_topic_lifetime = 2h;
/// Alertmanager wants a resolved alert repeated for this long, in case one of its replicas missed it.
constexpr Seconds end_repeated_for = 5min;

/// Makes `message` the next in the topic's open incident, or the first of a new one.
const AlertMessage& append_message(Topic& topic, AlertMessage message, Stage stage, Moment now) {
  message.stage = stage;
  message.incident = message.id;
  message.since = now;
  if (const auto& last = topic.last_message; last && last->is_forecast()) {
    message.incident = last->incident;
    message.job = last->job;  // Another rank's command may differ.
    message.previous = last->level;
    if (!message.is_forecast()) message.since = last->since;
  }
  if (message.is_all_clear()) message.level = Level::resolved;
  topic.lower_since.reset();
  topic.updated_at = topic.reminded_at = now;
  return topic.last_message.emplace(std::move(message));
}

/// Gives `newer` the id of `last_message`, and its place in the incident.
AlertMessage in_place_of(const AlertMessage& last_message, AlertMessage newer) {
  newer.id = last_message.id;
  newer.incident = last_message.incident;
  newer.stage = last_message.stage;
  newer.previous = last_message.previous;
  newer.since = last_message.since;
  newer.job = last_message.job;
  return newer;
}

/// A run that began after the last death is a restart, and not another rank.
bool is_known_dead(const Topic& topic, const AlertUpdate& update, Moment now) {
  return topic.last_message && topic.last_message->stage == Stage::died &&
         topic.last_message->time >= update.run_started && now - topic.last_message->time < Incidents::quiet_time;
}

void apply_forecast(Topic& topic, const AlertUpdate& update, Level min_level, Moment now, Outbox& outbox) {
  const AlertMessage& message = update.message;
  topic.watchers[message.run] = {message, update.lost_message};
  topic.updated_at = now;
  if (!topic.last_message || !topic.is_open()) {
    if (message.level >= min_level && !is_known_dead(topic, update, now))
      outbox.post(append_message(topic, message, Stage::opened, now), now);
  } else if (message.level > topic.last_message->level) {
    outbox.post(append_message(topic, message, Stage::escalated, now), now);
  } else if (message.level == topic.last_message->level) {
    topic.lower_since.reset();
    topic.last_message = in_place_of(*topic.last_message, message);
    outbox.refresh(*topic.last_message);
  }
}

void apply_end(Topic& topic, const AlertUpdate& update, Moment now, Outbox& outbox) {
  topic.watchers.erase(update.message.run);
  if (update.kind == AlertUpdate::Kind::ended) {
    if (topic.is_open() && topic.watchers.empty())
      outbox.post(append_message(topic, update.message, Stage::ended, now), now);
  } else if (topic.is_open() || (update.kind == AlertUpdate::Kind::died && !is_known_dead(topic, update, now))) {
    outbox.post(append_message(topic, update.message, Stage::died, now), now);
  }
}

void drop_lost_watchers(Topic& topic, const std::function<bool(const std::string&)>& is_watched, Moment now,
                        Outbox& outbox) {
  for (auto watcher = topic.watchers.begin(); watcher != topic.watchers.end();) {
    if (is_watched(watcher_of(watcher->first))) {
      ++watcher;
      continue;
    }
    AlertMessage lost_message = std::move(watcher->second.lost_message);
    watcher = topic.watchers.erase(watcher);
    if (!topic.last_message || !topic.is_open() || !topic.watchers.empty()) continue;
    lost_message.id = topic.last_message->incident + "-lost";
    lost_message.level = topic.last_message->level;
    outbox.post(append_message(topic, std::move(lost_message), Stage::lost, now), now);
  }
}

void follow_fall(Topic& topic, Seconds settle_time, Moment now, Outbox& outbox) {
  if (!topic.last_message || !topic.is_open() || topic.watchers.empty()) return;
  const AlertMessage& worst = std::ranges::max_element(topic.watchers, {}, [](const auto& watcher) {
                                return watcher.second.latest.level;
                              })->second.latest;
  if (worst.level >= topic.last_message->level) return;
  if (!topic.lower_since) topic.lower_since = now;
  if (now - *topic.lower_since < settle_time * std::exp2(std::min(topic.falls, most_doublings))) return;
  ++topic.falls;
  if (worst.level < Level::warning) {
    AlertMessage all_clear = worst;
    // One update from a calm rank may end several incidents, so its own id will not do.
    all_clear.id = topic.last_message->incident + "-resolved";
    outbox.post(append_message(topic, std::move(all_clear), Stage::resolved, now), now);
  } else {
    // The job is still in danger, so no message is sent. The lower level is stored so that the next rise is sent.
    append_message(topic, worst, Stage::escalated, now);
    topic.reminded_at = {};
  }
}

bool is_current(const Topic& topic, Moment now) {
  const bool has_just_ended =
      topic.last_message && topic.last_message->is_all_clear() && now - topic.updated_at < end_repeated_for;
  return topic.is_open() || has_just_ended;
}

void remind(Topic& topic, Seconds interval, Moment now, Outbox& outbox) {
  if (!topic.last_message || !is_current(topic, now) || std::chrono::abs(now - topic.reminded_at) < interval) return;
  topic.reminded_at = now;
  outbox.remind(*topic.last_message, now);
}

}  // namespace

void Incidents::apply(const AlertUpdate& update, const Channel& channel, Moment now, Outbox& outbox) {
  const auto known = topics.find(update.topic);
  if (update.kind == AlertUpdate::Kind::event) {
    if (update.message.level < channel.min_level || !events.emplace(update.event_key, now).second) return;
    AlertMessage message = update.message;
    message.stage = Stage::event;
    message.incident = message.id;
    message.since = now;
    if (known != topics.end()) {
      if (const auto& last = known->second.last_message; last && last->is_forecast()) message.incident = last->incident;
    }
    outbox.post(std::move(message), now);
  } else if (update.kind == AlertUpdate::Kind::forecast) {
    // Most jobs raise an `info` as they warm up, and that need not be stored.
    if (known != topics.end() || update.message.level >= std::min(channel.min_level, Level::warning))
      apply_forecast(topics[update.topic], update, channel.min_level, now, outbox);
  } else if (known != topics.end() || update.kind == AlertUpdate::Kind::died) {
    apply_end(topics[update.topic], update, now, outbox);
  }
}

void Incidents::review(const std::function<bool(const std::string&)>& is_watched, const Channel& channel, Moment now,
                       Outbox& outbox) {
  for (Topic& topic : topics | std::views::values) {
    drop_lost_watchers(topic, is_watched, now, outbox);
    follow_fall(topic, channel.settle_time, now, outbox);
    if (topic.watchers.empty()) topic.falls = 0;
    if (channel.service == Service::alertmanager) remind(topic, channel.resend_interval, now, outbox);
  }
  std::erase_if(topics, [&](const auto& topic) {
    return topic.second.watchers.empty() && std::chrono::abs(now - topic.second.updated_at) > closed_topic_lifetime;
  });
  std::erase_if(events, [&](const auto& event) { return std::chrono::abs(now - event.second) >= quiet_time; });
}

bool Incidents::any_watched() const {
  return std::ranges::any_of(topics, [](const auto& topic) { return !topic.second.watchers.empty(); });
}

bool Incidents::is_busy(Moment now) const {
  return std::ranges::any_of(topics, [&](const auto& topic) { return is_current(topic.second, now); });
}

}  // namespace oomcast::alerts
