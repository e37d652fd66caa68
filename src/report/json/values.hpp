// How this module writes values in JSON. The JSON output, the overview and the pages share these functions.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <type_traits>

#include "report/words/assessment.hpp"

namespace oomcast::report {

using Json = nlohmann::ordered_json;

inline Json json_of(int number) { return number; }
inline Json json_of(std::int64_t number) { return number; }
inline Json json_of(double number) { return std::round(number * 1000) / 1000; }
inline Json json_of(Bytes size) { return size.rounded(); }
inline Json json_of(BytesPerSecond rate) { return json_of(rate.count()); }
inline Json json_of(Seconds time) { return json_of(time.count()); }

template <typename Enum>
  requires std::is_enum_v<Enum>
Json json_of(Enum value) {
  return name_of(value);
}

template <typename Value>
Json json_of(const std::optional<Value>& value) {
  return value ? json_of(*value) : Json();
}

/// All the figures of a forecast. The verdict is left out, since an alert has a level instead.
inline Json json_of(const Forecast& forecast) {
  Json json{{"engine", name_of(forecast.engine)}};
  for (const auto& [name, value, is_whole] : figures_of(forecast))
    json[std::string(name)] = value && is_whole ? Json(std::llround(*value)) : json_of(value);
  return json;
}

inline Json json_of(const AssessmentItem& item) { return {{"brief", item.brief}, {"detail", item.detail}}; }

inline Json json_of(const Assessment& assessment) {
  return {{"tone", name_of(assessment.tone)},
          {"verdict", json_of(assessment.verdict)},
          {"when", json_of(assessment.when)},
          {"why", json_of(assessment.why)},
          {"actions", assessment.actions}};
}

/// One line of JSON. Invalid UTF-8, which a job's names may contain, is replaced.
inline std::string compact(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace oomcast::report
