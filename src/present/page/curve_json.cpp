#include "present/page/curve_json.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace oomcast::present::page {
namespace {

/// A point of a whole takes up to 60 bytes, and one of a part 24. A page has three sorts of parts.
constexpr std::size_t points_of_wholes = 16'384;
constexpr std::size_t points_of_parts = 16'384;
constexpr std::size_t longest_phase = 40;

template <typename Pick>
Json column_of(const Curve& curve, const Pick& pick) {
  Json column = Json::array();
  for (const Stretch& stretch : curve.stretches()) column.push_back(pick(stretch));
  return column;
}

Json outline_of(const Curve& curve) {
  return {{"t", column_of(curve, [](const Stretch& each) { return plain(each.time); })},
          {"high", column_of(curve, [](const Stretch& each) { return plain(each.high); })},
          {"start", plain(curve.start())},
          {"end", plain(curve.last_sample().time)},
          {"last", plain(curve.last_sample().low)}};
}

}  // namespace

Json outline_json(const Curve& curve, std::size_t most) { return outline_of(curve.thinned(most)); }

Json curve_json(const Curve& curve, std::size_t most) {
  const Curve thin = curve.thinned(most);
  Json json = outline_of(thin);
  json["low"] = column_of(thin, [](const Stretch& each) { return plain(each.low); });
  json["limit"] =
      column_of(thin, [](const Stretch& each) { return each.limit > Bytes() ? plain(each.limit) : Json(); });
  json["step"] = column_of(thin, [](const Stretch& each) { return each.step >= 0 ? Json(each.step) : Json(); });
  return json;
}

std::size_t points_for_wholes(std::size_t count) { return points_of_wholes / std::max<std::size_t>(count, 1); }
std::size_t points_for_parts(std::size_t count) { return points_of_parts / std::max<std::size_t>(count, 1); }

Json kinds_json(const Curves& curves) {
  Json kinds = Json::array();
  for (const auto& [key, curve] : curves.kinds) {
    kinds.push_back({{"of", key.first},
                     {"name", key.second},
                     {"curve", outline_json(curve, points_for_parts(curves.kinds.size()))}});
  }
  return kinds;
}

Json processes_json(const Curves& curves) {
  Json processes = Json::array();
  for (const auto& [key, process] : curves.processes) {
    const Curve& curve = process.curve;
    processes.push_back({{"pid", process.last.pid},
                         {"name", process.last.name},
                         {"growth", plain(late_slope_of(curve))},
                         {"curve", outline_json(curve, points_for_parts(curves.processes.size()))}});
  }
  return processes;
}

Json phases_json(const Curves& curves) {
  Json phases = Json::array();
  for (const auto& [time, name] : curves.phases)
    phases.push_back({{"t", plain(time)}, {"name", shortened(name, longest_phase)}});
  return phases;
}

}  // namespace oomcast::present::page
