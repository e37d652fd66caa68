// The pieces of JSON that the front end's data is made of. Private to `present`.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/translator.hpp"
#include "data/comparison.hpp"
#include "data/curve.hpp"
#include "data/node_snapshot.hpp"
#include "data/report.hpp"
#include "report/words/answer.hpp"

namespace oomcast::report::page {

using Json = nlohmann::ordered_json;

/// The same in each language, since a reader can switch.
template <typename Say>
Json in_both(const Say& say) {
  Json both = Json::object();
  for (const Language language : {Language::en, Language::zh})
    both[std::string(name_of(language))] = say(Translator{language});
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

// Curves for the front end, thinned to a size that any browser draws at once. No peak is lost.

/// `t` and `high`, in no more than `most` points.
Json outline_json(const Curve& curve, std::size_t most);

/// The same with `low`, `limit` and `step`.
Json curve_json(const Curve& curve, std::size_t most);

/// The points that each of `count` curves may have, of all that a page has for whole resources or for their parts.
std::size_t points_for_wholes(std::size_t count);
std::size_t points_for_parts(std::size_t count);

Json kinds_json(const Curves& curves);
Json processes_json(const Curves& curves);
Json phases_json(const Curves& curves);

// Findings for the front end.

/// `findings`, each with its source lines and its stacks, and the `frames` that the stacks refer to by number.
Json findings_json(const Report& report);

}  // namespace oomcast::report::page

namespace oomcast::report {

// The data that the front end in web/ draws. It changes with the front end, so nothing else may rely on it.

/// `name` is for a report without a run.
std::string view_json(const Report& report, const std::string& name);
std::string view_json(const JobView& job, bool shows_code);
std::string view_json(const Comparison& comparison);

}  // namespace oomcast::report
