#include "alerts/queue/incidents.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace oomcast::alerts {
namespace {

constexpr int most_doublings = 5;
/// How long a closed incident is remembered.
constexpr Seconds memory_time = 2h;
/// Alertmanager asks to be told of an end for this long, in case one of its replicas missed it.
constexpr Seconds end_repeated_for = 5min;

/// Makes `bulletin` the next in the topic's thread, or the first of a new one.
const AlertMessage& extend(Topic& topic, AlertMessage bulletin, Stage stage, Moment now) {
  bulletin.stage = stage;
  bulletin.incident = bulletin.id;
  bulletin.since = now;
  if (const auto& last = topic.told; last && last->is_forecast()) {
    bulletin.incident = last->incident;
    bulletin.job = last->job;  // Another rank's command may differ.
    bulletin.previous = last->level;
    if (!bulletin.is_forecast()) bulletin.since = last->since;
  }
  if (bulletin.is_all_clear()) bulletin.level = Level::resolved;
  topic.calmer_since.reset();
  topic.touched = topic.reminded = now;
  return topic.told.emplace(std::move(bulletin));
}

/// `newer`'s figures in the place that `told` has in its thread.
AlertMessage in_place_of(const AlertMessage& told, AlertMessage newer) {
  newer.id = told.id;
  newer.incident = told.incident;
  newer.stage = told.stage;
  newer.previous = told.previous;
  newer.since = told.since;
  newer.job = told.job;
  return newer;
}

/// A run that began after the last death is a restart, and not another rank.
bool is_known_dead(const Topic& topic, const AlertUpdate& news, Moment now) {
  return topic.told && topic.told->stage == Stage::died && topic.told->time >= news.run_started &&
         now - topic.told->time < Incidents::quiet_time;
}

void hear_forecast(Topic& topic, const AlertUpdate& news, Level min_level, Moment now, Outbox& outbox) {
  const AlertMessage& bulletin = news.bulletin;
  topic.voices[bulletin.run] = {bulletin, news.will};
  topic.touched = now;
  if (!topic.told || !topic.is_open()) {
    if (bulletin.level >= min_level && !is_known_dead(topic, news, now))
      outbox.post(extend(topic, bulletin, Stage::opened, now), now);
  } else if (bulletin.level > topic.told->level) {
    outbox.post(extend(topic, bulletin, Stage::escalated, now), now);
  } else if (bulletin.level == topic.told->level) {
    topic.calmer_since.reset();
    topic.told = in_place_of(*topic.told, bulletin);
    outbox.refresh(*topic.told);
  }
}

void hear_end(Topic& topic, const AlertUpdate& news, Moment now, Outbox& outbox) {
  topic.voices.erase(news.bulletin.run);
  if (news.kind == AlertUpdate::Kind::ended) {
    if (topic.is_open() && topic.voices.empty()) outbox.post(extend(topic, news.bulletin, Stage::ended, now), now);
  } else if (topic.is_open() || (news.kind == AlertUpdate::Kind::died && !is_known_dead(topic, news, now))) {
    outbox.post(extend(topic, news.bulletin, Stage::died, now), now);
  }
}

void drop_silent_voices(Topic& topic, const std::function<bool(const std::string&)>& is_watched, Moment now,
                        Outbox& outbox) {
  for (auto voice = topic.voices.begin(); voice != topic.voices.end();) {
    if (is_watched(watcher_of(voice->first))) {
      ++voice;
      continue;
    }
    AlertMessage will = std::move(voice->second.will);
    voice = topic.voices.erase(voice);
    if (!topic.told || !topic.is_open() || !topic.voices.empty()) continue;
    will.id = topic.told->incident + "-lost";
    will.level = topic.told->level;
    outbox.post(extend(topic, std::move(will), Stage::lost, now), now);
  }
}

void follow_fall(Topic& topic, Seconds settle_time, Moment now, Outbox& outbox) {
  if (!topic.told || !topic.is_open() || topic.voices.empty()) return;
  const AlertMessage& worst = std::ranges::max_element(topic.voices, {}, [](const auto& voice) {
                                return voice.second.latest.level;
                              })->second.latest;
  if (worst.level >= topic.told->level) return;
  if (!topic.calmer_since) topic.calmer_since = now;
  if (now - *topic.calmer_since < settle_time * std::exp2(std::min(topic.falls, most_doublings))) return;
  ++topic.falls;
  if (worst.level < Level::warning) {
    AlertMessage all_clear = worst;
    all_clear.id = topic.told->incident + "-resolved";  // A calm rank's last word may end several incidents.
    outbox.post(extend(topic, std::move(all_clear), Stage::resolved, now), now);
  } else {
    // It is still in danger, which is no news. But the next rise will be.
    extend(topic, worst, Stage::escalated, now);
    topic.reminded = {};
  }
}

bool is_current(const Topic& topic, Moment now) {
  const bool has_just_ended = topic.told && topic.told->is_all_clear() && now - topic.touched < end_repeated_for;
  return topic.is_open() || has_just_ended;
}

void remind(Topic& topic, Seconds interval, Moment now, Outbox& outbox) {
  if (!topic.told || !is_current(topic, now) || std::chrono::abs(now - topic.reminded) < interval) return;
  topic.reminded = now;
  outbox.remind(*topic.told, now);
}

}  // namespace

void Incidents::hear(const AlertUpdate& news, const Channel& channel, Moment now, Outbox& outbox) {
  const auto known = topics.find(news.topic);
  if (news.kind == AlertUpdate::Kind::event) {
    if (news.bulletin.level < channel.min_level || !events.emplace(news.likeness, now).second) return;
    AlertMessage bulletin = news.bulletin;
    bulletin.stage = Stage::event;
    bulletin.incident = bulletin.id;
    bulletin.since = now;
    if (known != topics.end()) {
      if (const auto& told = known->second.told; told && told->is_forecast()) bulletin.incident = told->incident;
    }
    outbox.post(std::move(bulletin), now);
  } else if (news.kind == AlertUpdate::Kind::forecast) {
    // Most jobs raise an `info` as they warm up, and that need not be written down.
    if (known != topics.end() || news.bulletin.level >= std::min(channel.min_level, Level::warning))
      hear_forecast(topics[news.topic], news, channel.min_level, now, outbox);
  } else if (known != topics.end() || news.kind == AlertUpdate::Kind::died) {
    hear_end(topics[news.topic], news, now, outbox);
  }
}

void Incidents::review(const std::function<bool(const std::string&)>& is_watched, const Channel& channel, Moment now,
                       Outbox& outbox) {
  for (Topic& topic : topics | std::views::values) {
    drop_silent_voices(topic, is_watched, now, outbox);
    follow_fall(topic, channel.settle_time, now, outbox);
    if (topic.voices.empty()) topic.falls = 0;
    if (channel.service == Service::alertmanager) remind(topic, channel.resend_interval, now, outbox);
  }
  std::erase_if(topics, [&](const auto& topic) {
    return topic.second.voices.empty() && std::chrono::abs(now - topic.second.touched) > memory_time;
  });
  std::erase_if(events, [&](const auto& event) { return std::chrono::abs(now - event.second) >= quiet_time; });
}

bool Incidents::any_watched() const {
  return std::ranges::any_of(topics, [](const auto& topic) { return !topic.second.voices.empty(); });
}

bool Incidents::is_busy(Moment now) const {
  return std::ranges::any_of(topics, [&](const auto& topic) { return is_current(topic.second, now); });
}

}  // namespace oomcast::alerts
