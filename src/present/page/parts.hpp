// The pieces of JSON that the front end's data is made of. Private to `present`.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "core/tongue.hpp"
#include "present/answer.hpp"

namespace oomcast::present::page {

using Json = nlohmann::ordered_json;

/// The same in each language, since a reader can switch.
template <typename Say>
Json in_both(const Say& say) {
  Json both = Json::object();
  for (const Language language : {Language::en, Language::zh})
    both[std::string(name_of(language))] = say(Tongue{language});
  return both;
}

inline Json plain(Bytes size) { return size.rounded(); }
inline Json plain(BytesPerSecond rate) { return std::round(rate.count() * 1000) / 1000; }
inline Json plain(Seconds time) { return std::round(time / 1ms) / 1000; }

template <typename Value>
Json plain(const std::optional<Value>& value) {
  return value ? plain(*value) : Json();
}

inline Json plain(const Reply& reply) { return {{"brief", reply.brief}, {"detail", reply.detail}}; }

inline Json plain(const Answer& answer) {
  return {{"tone", name_of(answer.tone)},
          {"verdict", plain(answer.verdict)},
          {"when", plain(answer.when)},
          {"why", plain(answer.why)},
          {"actions", answer.actions}};
}

inline std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace oomcast::present::page
