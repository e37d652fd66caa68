// The module's values as JSON, for packets and for the outbox's file. Each lists its fields once, for both directions.
// The names from `AlertMessage` to `ChannelState` are a stored format.
#pragma once

#include <stdexcept>
#include <type_traits>

#include "alerts/queue/channel_state.hpp"
#include "alerts/queue/protocol.hpp"
#include "store/json_file.hpp"

namespace oomcast::alerts {

using store::Json;

template <typename Value, typename Type>
concept Is = std::is_same_v<std::remove_const_t<Value>, Type>;

// clang-format off
void fields(Is<Wording> auto& it, auto visit) { visit("headline", it.headline, "lines", it.lines); }
void fields(Is<FindingSummary> auto& it, auto visit) {
  visit("cause", it.cause, "file", it.file, "line", it.line, "library", it.library);
}
void fields(Is<AlertMessage> auto& it, auto visit) {
  visit("id", it.id, "incident", it.incident, "stage", it.stage, "level", it.level, "previous", it.previous,
        "time", it.time, "since", it.since, "job", it.job, "host", it.host, "run", it.run, "kind", it.kind,
        "resource", it.resource, "event", it.event, "figures", it.figures, "suspects", it.suspects,
        "is_overtaken", it.is_overtaken, "en", it.english, "zh", it.chinese);
}
void fields(Is<QueuedMessage> auto& it, auto visit) {
  visit("message", it.bulletin, "posted", it.posted, "carrier", it.carrier, "failed_at", it.failed_at,
        "is_refused", it.is_refused, "is_reminder", it.is_reminder, "reached", it.reached);
}
void fields(Is<Outbox> auto& it, auto visit) {
  visit("letters", it.letters, "attempts", it.attempts, "failures", it.failures, "retry_at", it.retry_at,
        "blocked_until", it.blocked_until, "problem", it.problem);
}
void fields(Is<Voice> auto& it, auto visit) { visit("latest", it.latest, "will", it.will); }
void fields(Is<Topic> auto& it, auto visit) {
  visit("voices", it.voices, "told", it.told, "calmer_since", it.calmer_since, "falls", it.falls,
        "touched", it.touched, "reminded", it.reminded);
}
void fields(Is<ChannelState> auto& it, auto visit) {
  visit("outbox", it.outbox, "topics", it.incidents.topics, "events", it.incidents.events, "beat", it.beat);
}

void fields(Is<Channel> auto& it, auto visit) {
  visit("service", it.service, "name", it.name, "url", it.url, "secret", it.secret, "min_level", it.min_level,
        "language", it.language, "keyword", it.keyword, "ca_file", it.ca_file, "timeout", it.timeout,
        "settle_time", it.settle_time, "resend_interval", it.resend_interval, "to", it.to, "from", it.from,
        "username", it.username, "starttls", it.starttls);
}
void fields(Is<AlertUpdate> auto& it, auto visit) {
  visit("kind", it.kind, "topic", it.topic, "likeness", it.likeness, "run_started", it.run_started,
        "bulletin", it.bulletin, "will", it.will);
}
void fields(Is<SenderConfig> auto& it, auto visit) {
  visit("channels", it.channels, "home", it.home, "host", it.host, "run", it.run, "test", it.test);
}
void fields(Is<Order> auto& it, auto visit) { visit("news", it.news, "finish_within", it.finish_within); }
void fields(Is<DeliveryStatus> auto& it, auto visit) {
  visit("channel", it.channel, "service", it.service, "delivered", it.delivered, "undelivered", it.undelivered,
        "problem", it.problem, "is_kept", it.is_kept);
}
void fields(Is<Reply> auto& it, auto visit) {
  visit("has_taken_news", it.has_taken_news, "notice", it.notice, "remainders", it.remainders);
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

/// A count or a time, which a damaged file must not make so large that arithmetic on it overflows.
inline double sane_number(const Json& json, double most) {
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
    value = static_cast<Value>(sane_number(json, 1e9));
  } else if constexpr (std::is_enum_v<Value>) {
    const auto named = from_name<Value>(json.get<std::string>());
    if (!named) throw std::invalid_argument("unknown name");
    value = *named;
  } else if constexpr (Is<Value, Seconds> || Is<Value, Moment>) {
    value = Value(Seconds(sane_number(json, 9e9)));
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) decode(json, value.emplace());
  } else if constexpr (requires { typename Value::mapped_type; }) {
    for (const auto& [key, each] : json.get_ref<const Json::object_t&>()) decode(each, value[key]);
  } else if constexpr (std::ranges::range<Value>) {
    for (const Json& each : json.get_ref<const Json::array_t&>()) decode(each, value.emplace_back());
  } else {
    for_each_field(value, [&](const char* name, auto& field) { decode(json.at(name), field); });
  }
}

}  // namespace oomcast::alerts
