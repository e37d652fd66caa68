#include "store/recording/reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <iterator>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "data/masking.hpp"
#include "data/outcome.hpp"
#include "store/recording/input_table.hpp"
#include "store/recording/report_tables.hpp"
#include "store/recording/schema.hpp"
#include "store/recording/sqlite.hpp"
#include "store/recording/timeline.hpp"

namespace oomcast::store {
namespace {

/// Where locks do not work, a run counts as live for this long after its last write.
constexpr Seconds heartbeat_timeout = 6 * flush_period;

/// Samples are read in short transactions, because a live watcher cannot write during one.
constexpr int samples_per_transaction = 20'000;

/// A GPU's reading may be this much older than the tick that brings it.
constexpr Seconds longest_reading_delay = 1s;

/// Opens a recording for `use`, and turns whatever goes wrong into an error for the user.
template <typename Use>
auto with_recording(const std::filesystem::path& path, const Use& use) {
  const std::string name = printable(path.string());
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) {
    throw UserError(
        fmt::format("cannot open {}: {}; `oomcast runs` lists the recordings", name, describe_errno(errno)));
  }
  const LiveLock lock = test_live_lock(file);
  try {
    std::optional<Database> database;
    if (looks_like_recording(path)) database.emplace(path, lock != LiveLock::unsupported);
    if (!database || database->number("PRAGMA application_id") != application_id) {
      throw UserError(fmt::format("{} is not an oomcast recording; for a log, use `oomcast analyze`", name));
    }
    if (const std::int64_t version = database->number("PRAGMA user_version");
        version < oldest_version || version > format_version) {
      throw UserError(fmt::format("{} has format version {}, and this oomcast reads up to version {}; upgrade oomcast",
                                  name, version, format_version));
    }
    return use(*database, lock);
  } catch (const StoreBusy& error) {
    throw UserError(fmt::format("cannot read {}: {}; try again", name, error.what()));
  } catch (const std::out_of_range&) {
    throw UserError(fmt::format("cannot read {}: it is damaged, because its inputs refer to a missing stack", name));
  } catch (const StoreError& error) {
    throw UserError(fmt::format("cannot read {}: {}; if it is damaged, sqlite3's .recover may save part of it", name,
                                error.what()));
  }
}

bool is_being_watched(const Run& run, LiveLock lock) {
  if (lock == LiveLock::held) return true;
  // A network file system may keep its locks on each machine.
  if (lock == LiveLock::free && run.host == host_name()) return false;
  return std::chrono::system_clock::now() - (run.started + run.duration) < heartbeat_timeout;
}

std::map<std::int64_t, Series> series_by_track(Database& database) {
  std::map<std::int64_t, Series> found;
  for (const Resource& resource : read_report(database).resources) {
    const auto id =
        database.number("SELECT id FROM track WHERE subject = ? AND metric = ?", resource.series.id, series_metric);
    found[id] = resource.series;
  }
  return found;
}

Sample take_sample(Statement& row, std::int64_t time_ms, const GpuActivity& activity) {
  return {.time = std::chrono::milliseconds(time_ms),
          .used = row.take<Bytes>(),
          .limit = row.take<std::optional<Bytes>>(),
          .peak = row.take<Bytes>(),
          .step = row.take<std::optional<std::int64_t>>(),
          .phase = Masker::of_this_process().text(row.take<std::string>()),
          .source = row.take<Source>(),
          .activity = activity};
}

/// A track that is not forecast: a gauge, or the memory of a process.
struct GaugeTrack {
  std::string subject;
  std::string name;
};

std::map<std::int64_t, GaugeTrack> gauges_by_track(Database& database) {
  std::map<std::int64_t, GaugeTrack> found;
  for (auto row = database.query("SELECT id, subject, metric FROM track WHERE metric != ?", series_metric);
       row.step();) {
    const auto id = row.take<std::int64_t>();
    found[id] = {row.take<std::string>(), row.take<std::string>()};
  }
  return found;
}

/// Calls `take(time_ms, track, row)` for each point after `since_ms`, oldest first. The rest of the row has the
/// columns that `take_sample` reads.
template <typename Take>
void walk_points(Database& database, std::int64_t since_ms, const Take& take) {
  for (std::int64_t tier = database.number("SELECT max(tier) FROM point"); tier >= 0;
       tier = database.number("SELECT coalesce(max(tier), -1) FROM point WHERE tier < ?", tier)) {
    std::int64_t time = since_ms;
    std::int64_t track = std::numeric_limits<std::int64_t>::max();
    for (int count = samples_per_transaction; count == samples_per_transaction;) {
      auto row = database.query(
          "SELECT t_ms, track, low, limit_bytes, high, step, phase, source FROM point"
          " WHERE tier = ? AND (t_ms, track) > (?, ?) ORDER BY t_ms, track LIMIT ?",
          tier, time, track, samples_per_transaction);
      for (count = 0; row.step(); ++count) {
        time = row.take<std::int64_t>();
        track = row.take<std::int64_t>();
        take(time, track, row);
      }
    }
  }
}

void add_gauge_point(const GaugeTrack& track, Seconds time, Statement& row, CurveStore& curve_store) {
  CurvePoint range{.time = time, .low = row.take<Bytes>()};
  row.take<std::optional<Bytes>>();
  range.high = row.take<Bytes>();
  if (track.name != process_metric) {
    curve_store.add(Gauge{stored_series(track.subject), track.name}, range);
  } else if (auto process = process_named(track.subject)) {
    process->used = range.high;
    process->name = Masker::of_this_process().text(process->name);
    curve_store.add(*process, range);
  }
}

}  // namespace

bool looks_like_recording(const std::filesystem::path& path) {
  constexpr std::string_view magic = "SQLite format 3";
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;  // Reading would use up a pipe.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string start(magic.size(), '\0');
  return ::read(file.get(), start.data(), start.size()) > 0 && start == magic;
}

Report read_recording(const std::filesystem::path& path) {
  return with_recording(path, [](Database& database, LiveLock lock) {
    database.execute("BEGIN");
    Report report = read_report(database);
    mask_report(report, Masker::of_this_process());
    if (report.run && report.run->state == RunState::running && !is_being_watched(*report.run, lock)) {
      report.run->state = RunState::interrupted;
    }
    return report;
  });
}

void read_samples(const std::filesystem::path& path, const std::function<void(const Reading&, double)>& take) {
  with_recording(path, [&](Database& database, LiveLock) {
    const auto series = series_by_track(database);
    const auto gauges = gauges_by_track(database);
    std::map<std::string, GpuActivity> activity;
    const auto total = static_cast<double>(database.number("SELECT count(*) FROM point"));
    double done = 0;
    walk_points(database, -1, [&](std::int64_t time, std::int64_t track, Statement& row) {
      if (const auto found = series.find(track); found != series.end()) {
        take({found->second, take_sample(row, time, activity[found->second.id.name()])}, done / total);
      } else if (const auto gauge = gauges.find(track); gauge != gauges.end()) {
        activity[gauge->second.subject].note(gauge->second.name, row.take<double>());
      }
      ++done;
    });
  });
}

std::optional<AnalyzerSetup> read_setup(const std::filesystem::path& path) {
  return with_recording(path, [](Database& database, LiveLock) -> std::optional<AnalyzerSetup> {
    if (!database.has_table("setup")) return std::nullopt;
    auto row = database.query("SELECT data FROM setup");
    if (!row.step()) return std::nullopt;
    const auto blob = row.take<Blob>();
    std::string_view bytes = blob.bytes;
    return decode_setup(bytes);
  });
}

std::optional<Seconds> read_ticks(const std::filesystem::path& path, const std::function<void(Tick, double)>& take) {
  const Report recorded = read_recording(path);
  const Seconds duration = std::max<Seconds>(recorded.run.value_or(Run()).duration, 1ms);
  const auto give = [&](Tick tick) {
    const double share = std::min(tick.time / duration, 1.0);
    take(std::move(tick), share);
  };
  return with_recording(path, [&](Database& database, LiveLock) {
    const InputReader inputs(database);
    inputs.read_lasting(give);  // It comes first, because the job's planned end affects the earliest alerts too.
    const auto first_input = inputs.first_time();
    const Seconds end_of_points = first_input.value_or(Seconds::max());
    if (end_of_points > 0s) {
      read_samples(path, [&](const Reading& reading, double) {
        if (reading.sample.time < end_of_points - longest_reading_delay) give({reading.sample.time, {reading}});
      });
      Tick events;
      std::ranges::copy_if(recorded.events, std::back_inserter(events.events),
                           [&](const Event& event) { return event.time < end_of_points; });
      give(std::move(events));
    }
    inputs.read_kept(give);
    return first_input;
  });
}

Seconds read_curves(const std::filesystem::path& path, CurveStore& curve_store, Seconds since) {
  return with_recording(path, [&](Database& database, LiveLock) {
    const auto series = series_by_track(database);
    auto gauges = gauges_by_track(database);
    std::erase_if(gauges, [&](const auto& gauge) {
      const auto is_its_subject = [&](const auto& entry) { return entry.second.id.name() == gauge.second.subject; };
      return gauge.second.name != process_metric && std::ranges::none_of(series, is_its_subject);
    });
    Seconds latest = since;
    walk_points(database, std::llround(since / 1ms), [&](std::int64_t time, std::int64_t track, Statement& row) {
      if (const auto found = series.find(track); found != series.end()) {
        curve_store.add({found->second, take_sample(row, time, {})});
        latest = std::max<Seconds>(latest, std::chrono::milliseconds(time));
      } else if (const auto gauge = gauges.find(track); gauge != gauges.end()) {
        add_gauge_point(gauge->second, std::chrono::milliseconds(time), row, curve_store);
      }
    });
    return latest;
  });
}

std::shared_ptr<CurveStore> read_all_curves(const std::filesystem::path& path) {
  auto curve_store = std::make_shared<CurveStore>(CurveStore::Detail());
  read_curves(path, *curve_store, before_any_sample);
  return curve_store;
}

Report read_with_curves(const std::filesystem::path& path) {
  Report report = read_recording(path);
  report.curve_store = read_all_curves(path);
  // Version 1, which has no setup, stored such verdicts as `stable`.
  if (!read_setup(path)) withhold_early_verdicts(report);
  return report;
}

}  // namespace oomcast::store
