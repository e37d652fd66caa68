#include "store/history_file.hpp"

#include <snappy.h>

#include <bit>
#include <cstring>

#include "core/digest.hpp"
#include "store/json_file.hpp"

namespace oomcast::store {
namespace {

constexpr std::string_view history_mark = "oomcast-history 1 ";
constexpr std::size_t largest_history = 256U << 20U;

static_assert(std::endian::native == std::endian::little, "a forecaster's numbers are stored as they are in memory");

template <typename Enum>
Enum enum_in(const Json& json) {
  const auto value = from_name<Enum>(json.get<std::string>());
  if (!value) throw std::invalid_argument("unknown name");
  return *value;
}

/// As much of it as the alert policy goes by, and a message says.
Json json_of_standing(const Alert& alert) {
  const Forecast& forecast = alert.forecast;
  Json json{{"time", alert.time.count()},          {"level", name_of(alert.level)},
            {"used", alert.used.count()},          {"lasted", forecast.lasted.count()},
            {"engine", name_of(forecast.engine)},  {"job_ends_first", alert.job_ends_first},
            {"seen_in", forecast.company.seen_in}, {"steady_peers", forecast.company.steady_peers}};
  if (alert.limit) json["limit"] = alert.limit->count();
  if (forecast.growth) json["growth"] = forecast.growth->count();
  if (const auto& left = forecast.time_left)
    json["left"] = {left->expected.count(), left->low.count(), left->high.count()};
  return json;
}

Alert standing_in(const Json& json) {
  const auto number = [&](const char* key) { return json.at(key).get<double>(); };
  Alert alert{.time = Seconds(number("time")),
              .level = enum_in<Level>(json.at("level")),
              .forecast = {.verdict = Verdict::leak,
                           .lasted = Seconds(number("lasted")),
                           .engine = enum_in<Engine>(json.at("engine")),
                           .company = {json.at("seen_in"), json.at("steady_peers")}},
              .used = Bytes(number("used")),
              .job_ends_first = json.at("job_ends_first")};
  if (json.contains("limit")) alert.limit = Bytes(number("limit"));
  if (json.contains("growth")) alert.forecast.growth = BytesPerSecond(number("growth"));
  if (json.contains("left")) {
    const auto [expected, low, high] = json.at("left").get<std::array<double, 3>>();
    alert.forecast.time_left = {Seconds(expected), Seconds(low), Seconds(high)};
  }
  return alert;
}

Json json_of_series(const SeriesMemento& memento) {
  const auto& [series, points, peak, numbers, standing] = memento;
  std::vector<std::uint8_t> raw(numbers.size() * sizeof(double));
  if (!raw.empty()) std::memcpy(raw.data(), numbers.data(), raw.size());
  Json json{{"kind", name_of(series.kind)}, {"name", series.name}, {"part_of", series.part_of},
            {"labels", series.labels},      {"points", points},    {"peak", peak.count()}};
  json["forecaster"] = Json::binary(std::move(raw));
  if (standing) json["standing"] = json_of_standing(*standing);
  return json;
}

SeriesMemento series_in(const Json& json) {
  const auto& raw = json.at("forecaster").get_binary();
  SeriesMemento memento{{enum_in<Kind>(json.at("kind")), json.at("name"), json.at("part_of"), json.at("labels")},
                        json.at("points"),
                        Bytes(json.at("peak").get<double>()),
                        std::vector<double>(raw.size() / sizeof(double))};
  if (!memento.forecaster.empty())
    std::memcpy(memento.forecaster.data(), raw.data(), memento.forecaster.size() * sizeof(double));
  if (json.contains("standing")) memento.standing = standing_in(json.at("standing"));
  return memento;
}

std::string first_line_for(std::string_view packed) {
  return std::string(history_mark) + Digest().add(packed).text() + "\n";
}

}  // namespace

std::string encode_history(const JobMemento& memento) {
  Json json{{"incarnation", memento.incarnation}, {"origin", memento.origin.count()}, {"series", Json::array()}};
  for (const SeriesMemento& series : memento.series) json["series"].push_back(json_of_series(series));
  std::string cbor;
  Json::to_cbor(json, cbor);
  std::string packed;
  snappy::Compress(cbor.data(), cbor.size(), &packed);
  return first_line_for(packed) + packed;
}

std::optional<JobMemento> decode_history(std::string_view content) {
  const std::string_view packed = content.substr(content.find('\n') + 1);
  std::size_t size = 0;
  std::string cbor;
  if (!content.starts_with(first_line_for(packed)) ||
      !snappy::GetUncompressedLength(packed.data(), packed.size(), &size) || size > largest_history ||
      !snappy::Uncompress(packed.data(), packed.size(), &cbor))
    return std::nullopt;
  try {
    const Json json = Json::from_cbor(cbor);
    JobMemento memento{json.at("incarnation"), Seconds(json.at("origin").get<double>())};
    for (const Json& series : json.at("series")) memento.series.push_back(series_in(series));
    return memento;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace oomcast::store
