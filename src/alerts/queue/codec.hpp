// The module's values as JSON, for packets and for the outbox's file. Each type lists its fields once, for both
// encoding and decoding.
#pragma once

#include <stdexcept>
#include <type_traits>

#include "alerts/queue/channel_state.hpp"
#include "alerts/queue/sender_link.hpp"
#include "store/json_file.hpp"

namespace oomcast::alerts {

using store::Json;

template <typename Value, typename Type>
concept Is = std::is_same_v<std::remove_const_t<Value>, Type>;

// clang-format off

// The outbox's file, version 1. These keys must not change, even where the field has another name.

void fields(Is<MessageText> auto& it, auto visit) { visit("headline", it.headline, "lines", it.lines); }
void fields(Is<FindingSummary> auto& it, auto visit) {
  visit("cause", it.cause, "file", it.file, "line", it.line, "library", it.library);
}
void fields(Is<Neighbour> auto& it, auto visit) { visit("pid", it.pid, "name", it.name); }
void fields(Is<AlertMessage> auto& it, auto visit) {
  visit("id", it.id, "incident", it.incident, "stage", it.stage, "level", it.level, "previous", it.previous,
        "time", it.time, "since", it.since, "job", it.job, "host", it.host, "run", it.run, "kind", it.kind,
        "resource", it.resource, "event", it.event, "figures", it.figures, "suspects", it.findings,
        "is_overtaken", it.is_outdated, "en", it.english, "zh", it.chinese, "reason", it.reason,
        "neighbour", it.neighbour);
}
void fields(Is<QueuedMessage> auto& it, auto visit) {
  visit("message", it.message, "posted", it.posted, "carrier", it.owner, "failed_at", it.failed_at,
        "is_refused", it.is_refused, "is_reminder", it.is_reminder, "reached", it.reached);
}
void fields(Is<Outbox> auto& it, auto visit) {
  visit("letters", it.messages, "attempts", it.attempts, "failures", it.failures, "retry_at", it.retry_at,
        "blocked_until", it.blocked_until, "problem", it.problem);
}
void fields(Is<WatcherState> auto& it, auto visit) { visit("latest", it.latest, "will", it.lost_message); }
void fields(Is<Topic> auto& it, auto visit) {
  visit("voices", it.watchers, "told", it.last_message, "calmer_since", it.lower_since, "falls", it.falls,
        "touched", it.updated_at, "reminded", it.reminded_at);
}
void fields(Is<ChannelState> auto& it, auto visit) {
  visit("outbox", it.outbox, "topics", it.incidents.topics, "events", it.incidents.events, "beat", it.heartbeat);
}

// Packets, which are never stored.

void fields(Is<Channel> auto& it, auto visit) {
  visit("service", it.service, "name", it.name, "url", it.url, "secret", it.secret, "min_level", it.min_level,
        "language", it.language, "keyword", it.keyword, "ca_file", it.ca_file, "timeout", it.timeout,
        "settle_time", it.settle_time, "resend_interval", it.resend_interval, "to", it.to, "from", it.from,
        "username", it.username, "starttls", it.starttls);
}
void fields(Is<AlertUpdate> auto& it, auto visit) {
  visit("kind", it.kind, "topic", it.topic, "event_key", it.event_key, "run_started", it.run_started,
        "message", it.message, "lost_message", it.lost_message);
}
void fields(Is<SenderConfig> auto& it, auto visit) {
  visit("channels", it.channels, "home", it.home, "host", it.host, "run", it.run, "test", it.test);
}
void fields(Is<SenderCommand> auto& it, auto visit) { visit("update", it.update, "finish_within", it.finish_within); }
void fields(Is<DeliveryStatus> auto& it, auto visit) {
  visit("channel", it.channel, "service", it.service, "delivered", it.delivered, "undelivered", it.undelivered,
        "problem", it.problem, "is_kept", it.is_kept);
}
void fields(Is<SenderReply> auto& it, auto visit) {
  visit("has_stored_update", it.has_stored_update, "notice", it.notice, "statuses", it.statuses);
}
// clang-format on

/// Calls `each(name, field)` for every field of `value`.
void for_each_field(auto& value, const auto& each) {
  const auto pairwise = [&](const auto& again, const char* name, auto& field, auto&&... rest) {
    each(name, field);
    if constexpr (sizeof...(rest) > 0) again(again, rest...);
  };
  fields(value, [&](auto&&... all) { pairwise(pairwise, all...); });
}

template <typename Value>
Json encode(const Value& value) {
  if constexpr (std::is_arithmetic_v<Value> || Is<Value, std::string>) {
    return value;
  } else if constexpr (std::is_enum_v<Value>) {
    return name_of(value);
  } else if constexpr (Is<Value, Seconds>) {
    return value.count();
  } else if constexpr (Is<Value, Moment>) {
    return value.time_since_epoch().count();
  } else if constexpr (requires { value.has_value(); }) {
    return value ? encode(*value) : Json();
  } else if constexpr (requires { typename Value::mapped_type; }) {
    Json object = Json::object();
    for (const auto& [key, each] : value) object[key] = encode(each);
    return object;
  } else if constexpr (std::ranges::range<Value>) {
    Json array = Json::array();
    for (const auto& each : value) array.push_back(encode(each));
    return array;
  } else {
    Json object = Json::object();
    for_each_field(value, [&](const char* name, const auto& field) { object[name] = encode(field); });
    return object;
  }
}

/// Reads a count or a time. A damaged file must not make it so large that arithmetic on it overflows.
inline double bounded_number(const Json& json, double most) {
  const double number = json;
  if (number < 0 || number > most) throw std::invalid_argument("out of range");
  return number;
}

/// Throws `std::invalid_argument` or the library's exceptions.
template <typename Value>
void decode(const Json& json, Value& value) {
  if constexpr (Is<Value, bool> || Is<Value, double> || Is<Value, std::string>) {
    json.get_to(value);
  } else if constexpr (std::is_integral_v<Value>) {
    value = static_cast<Value>(bounded_number(json, 1e9));
  } else if constexpr (std::is_enum_v<Value>) {
    const auto named = from_name<Value>(json.get<std::string>());
    if (!named) throw std::invalid_argument("unknown name");
    value = *named;
  } else if constexpr (Is<Value, Seconds> || Is<Value, Moment>) {
    value = Value(Seconds(bounded_number(json, 9e9)));
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (requires { typename Value::mapped_type; }) {
    for (const auto& [key, each] : json.get_ref<const Json::object_t&>()) decode(each, value[key]);
  } else if constexpr (std::ranges::range<Value>) {
    for (const Json& each : json.get_ref<const Json::array_t&>()) decode(each, value.emplace_back());
  } else {
    for_each_field(value, [&](const char* name, auto& field) {
      // A file that was written before an optional field was added lacks its key.
      constexpr bool is_optional = requires { field.has_value(); };
      if (!is_optional || json.contains(name)) decode(json.at(name), field);
    });
  }
}

}  // namespace oomcast::alerts
