#include "store/history_store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <snappy.h>

#include <bit>
#include <cstring>
#include <utility>

#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "store/json_file.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {
namespace {

constexpr std::size_t largest_history_file = 128U << 20U;

/// A job's name is chosen by its user, so it must never become a path.
std::string history_name(const std::string& job) { return Digest().add(job).text() + ".history"; }

constexpr std::string_view history_header = "oomcast-history 1 ";
constexpr std::size_t largest_history = 256U << 20U;

static_assert(std::endian::native == std::endian::little, "a forecaster's numbers are stored as they are in memory");

/// Only the fields that the alert policy and the messages need.
Json json_of_alert(const Alert& alert) {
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

Alert alert_in(const Json& json) {
  const auto number = [&](const char* key) { return json.at(key).get<double>(); };
  Alert alert{.time = Seconds(number("time")),
              .level = stored_enum<Level>(json.at("level").get<std::string>()),
              .forecast = {.verdict = Verdict::leak,
                           .lasted = Seconds(number("lasted")),
                           .engine = stored_enum<Engine>(json.at("engine").get<std::string>()),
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
  const auto& [series, points, peak, numbers, alert] = saved;
  std::vector<std::uint8_t> raw(numbers.size() * sizeof(double));
  if (!raw.empty()) std::memcpy(raw.data(), numbers.data(), raw.size());
  Json json{{"kind", name_of(series.id.kind())}, {"name", series.id.name()}, {"part_of", series.id.whole_name()},
            {"labels", series.labels},           {"points", points},         {"peak", peak.count()}};
  json["forecaster"] = Json::binary(std::move(raw));
  if (alert) json["standing"] = json_of_alert(*alert);
  return json;
}

SavedSeries series_in(const Json& json) {
  const auto& raw = json.at("forecaster").get_binary();
  SavedSeries saved{{stored_series(json.at("name").get<std::string>()), json.at("labels")},
                    json.at("points"),
                    Bytes(json.at("peak").get<double>()),
                    std::vector<double>(raw.size() / sizeof(double))};
  if (!saved.forecaster.empty())
    std::memcpy(saved.forecaster.data(), raw.data(), saved.forecaster.size() * sizeof(double));
  if (json.contains("standing")) saved.active_alert = alert_in(json.at("standing"));
  return saved;
}

std::string first_line_for(std::string_view packed) {
  return std::string(history_header) + Digest().add(packed).text() + "\n";
}

/// Each waiting save holds a copy of a history in memory.
constexpr std::size_t most_waiting_saves = 16;

/// Removals are queued even when the disk has hung, up to this many. The next start removes what is left over.
constexpr std::size_t most_waiting_changes = 10'000;

}  // namespace

HistoryStore::HistoryStore(const std::filesystem::path& home, const std::string& node)
    : folder_(home / "agent" / Digest().add(node).text()) {
  const std::string shown = printable(folder_.string());
  if (create_private_folders(folder_)) {
    lock_ =
        Descriptor(::open((folder_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  }
  if (!lock_) throw std::runtime_error(fmt::format("cannot write to {}: {}", shown, describe_errno(errno)));
  if (!take_live_lock(lock_) && test_live_lock(lock_) == LiveLock::held)
    throw std::runtime_error(fmt::format("another agent uses {}", shown));
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    // This includes temporary files that a crash has left. They belong to no job, so `keep_only` removes them.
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

std::string encode_history(const SavedState& saved) {
  Json json{{"incarnation", saved.launch_id}, {"origin", saved.origin.count()}, {"series", Json::array()}};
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
  } catch (const StoreError&) {
    return std::nullopt;
  }
}

StateWriter::StateWriter(const std::filesystem::path& home, const std::string& node)
    : shared_(std::make_shared<Shared>(home, node)), folder_(shared_->histories.folder()) {}

std::optional<SavedState> StateWriter::load(const std::string& job) const { return HistoryStore::read(folder_, job); }

bool StateWriter::is_behind() const { return worker_.backlog() >= most_waiting_saves; }

void StateWriter::save(const std::string& job, SavedState state, Bytes most_in_all) {
  post([=, state = std::move(state)](HistoryStore& store) { store.write(job, state, most_in_all); });
}

void StateWriter::remove(const std::string& job) {
  post([job](HistoryStore& store) { store.remove(job); });
}

void StateWriter::keep_only(std::set<std::string> jobs) {
  post([jobs = std::move(jobs)](HistoryStore& store) { store.keep_only(jobs); });
}

void StateWriter::post(std::function<void(HistoryStore&)> change) {
  if (worker_.backlog() >= most_waiting_changes) return;
  worker_.post([shared = shared_, change = std::move(change)](const std::stop_token&) {
    try {
      change(shared->histories);
    } catch (const std::exception&) {
      shared->size = shared->histories.size();  // A history that does not fit has been removed.
      throw;
    }
    shared->size = shared->histories.size();
  });
}

}  // namespace oomcast::store
