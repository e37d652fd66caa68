#include "store/history_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <snappy.h>

#include <bit>
#include <cstring>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/json_file.hpp"
#include "store/recording/live_mark.hpp"

namespace oomcast::store {
namespace {

constexpr std::size_t largest_history_file = 128U << 20U;

/// A job's name never becomes a path.
std::string history_name(const std::string& job) { return Digest().add(job).text() + ".history"; }

}  // namespace

HistoryStore::HistoryStore(const std::filesystem::path& home, const std::string& node)
    : folder_(home / "agent" / Digest().add(node).text()) {
  const std::string shown = printable(folder_.string());
  if (create_private_folders(folder_)) {
    lock_ =
        Descriptor(::open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  }
  if (!lock_) throw std::runtime_error(fmt::format("cannot write to {}: {}", shown, describe_errno(errno)));
  if (!take_live_mark(lock_) && test_live_mark(lock_) == LiveMark::held)
    throw std::runtime_error(fmt::format("another agent uses {}", shown));
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    // Among them may be drafts that a crash has left, which belong to no job and so are removed.
    if (const std::string name = entry.path().filename(); contains(name, ".history") && entry.is_regular_file())
      sizes_[name] = bytes(entry.file_size());
  }
}

std::optional<SavedState> HistoryStore::read(const std::filesystem::path& folder, const std::string& job) {
  try {
    return decode_history(read_file(folder / history_name(job), largest_history_file));
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

void HistoryStore::write(const std::string& job, const SavedState& saved, Bytes most) {
  const std::string content = encode_history(saved);
  const std::string name = history_name(job);
  const auto old = sizes_.find(name);
  if (size() - (old != sizes_.end() ? old->second : Bytes()) + bytes(content.size()) > most) {
    remove(job);
    throw std::runtime_error(fmt::format("the histories would take more than agent.disk, {}", format_size(most)));
  }
  replace_file(folder_ / name, content);
  sizes_[name] = bytes(content.size());
}

void HistoryStore::remove(const std::string& job) {
  if (const std::string name = history_name(job); sizes_.erase(name) > 0) ::unlink((folder_ / name).c_str());
}

void HistoryStore::keep_only(const std::set<std::string>& jobs) {
  std::set<std::string> names;
  for (const std::string& job : jobs) names.insert(history_name(job));
  std::erase_if(sizes_, [&](const auto& file) {
    return !names.contains(file.first) && ::unlink((folder_ / file.first).c_str()) == 0;
  });
}

Bytes HistoryStore::size() const {
  Bytes total;
  for (const auto& [name, size] : sizes_) total += size;
  return total;
}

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
  Json json{{"time", alert.time.count()},
            {"level", name_of(alert.level)},
            {"used", alert.used.count()},
            {"lasted", forecast.lasted.count()},
            {"engine", name_of(forecast.engine)},
            {"job_ends_first", alert.job_ends_first},
            {"seen_in", forecast.peer_evidence.seen_in},
            {"steady_peers", forecast.peer_evidence.steady_peers}};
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
                           .peer_evidence = {json.at("seen_in"), json.at("steady_peers")}},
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

Json json_of_series(const SavedSeries& saved) {
  const auto& [series, points, peak, numbers, standing] = saved;
  std::vector<std::uint8_t> raw(numbers.size() * sizeof(double));
  if (!raw.empty()) std::memcpy(raw.data(), numbers.data(), raw.size());
  Json json{{"kind", name_of(series.id.kind())}, {"name", series.id.name()}, {"part_of", series.id.whole_name()},
            {"labels", series.labels},           {"points", points},         {"peak", peak.count()}};
  json["forecaster"] = Json::binary(std::move(raw));
  if (standing) json["standing"] = json_of_standing(*standing);
  return json;
}

SavedSeries series_in(const Json& json) {
  const auto& raw = json.at("forecaster").get_binary();
  const auto id = SeriesId::parse(json.at("name").get<std::string>());
  if (!id) throw std::invalid_argument("unknown series");
  SavedSeries saved{{*id, json.at("labels")},
                    json.at("points"),
                    Bytes(json.at("peak").get<double>()),
                    std::vector<double>(raw.size() / sizeof(double))};
  if (!saved.forecaster.empty())
    std::memcpy(saved.forecaster.data(), raw.data(), saved.forecaster.size() * sizeof(double));
  if (json.contains("standing")) saved.standing = standing_in(json.at("standing"));
  return saved;
}

std::string first_line_for(std::string_view packed) {
  return std::string(history_mark) + Digest().add(packed).text() + "\n";
}

}  // namespace

std::string encode_history(const SavedState& saved) {
  Json json{{"incarnation", saved.incarnation}, {"origin", saved.origin.count()}, {"series", Json::array()}};
  for (const SavedSeries& series : saved.series) json["series"].push_back(json_of_series(series));
  std::string cbor;
  Json::to_cbor(json, cbor);
  std::string packed;
  snappy::Compress(cbor.data(), cbor.size(), &packed);
  return first_line_for(packed) + packed;
}

std::optional<SavedState> decode_history(std::string_view content) {
  const std::string_view packed = content.substr(content.find('\n') + 1);
  std::size_t size = 0;
  std::string cbor;
  if (!content.starts_with(first_line_for(packed)) ||
      !snappy::GetUncompressedLength(packed.data(), packed.size(), &size) || size > largest_history ||
      !snappy::Uncompress(packed.data(), packed.size(), &cbor))
    return std::nullopt;
  try {
    const Json json = Json::from_cbor(cbor);
    SavedState saved{json.at("incarnation"), Seconds(json.at("origin").get<double>())};
    for (const Json& series : json.at("series")) saved.series.push_back(series_in(series));
    return saved;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace oomcast::store
