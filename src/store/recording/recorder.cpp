#include "store/recording/recorder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <iterator>
#include <mutex>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "data/masking.hpp"
#include "store/recording/report_tables.hpp"
#include "store/recording/schema.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {
namespace {

/// Gauges and processes get about this many points while the run doubles in length, and at least one in each period.
constexpr double points_per_doubling = 50;
constexpr Seconds longest_point_period = 10s;

/// How long the job's exit waits for the last write.
constexpr Seconds disk_timeout = 4s;

/// A search for newly learned secrets reads the whole recording. While the job runs, the pause after one search is this
/// many times as long as the search took, so that a job with ever new secrets cannot keep the watcher busy.
constexpr int search_pause_factor = 200;

/// While the disk fails, the latest points wait in memory: about 4 MiB of them, or an hour at the default interval.
constexpr std::size_t most_waiting_points = 20'000;

AnalyzerSetup setup_of(const forecast::Options& options) {
  return {.engine = options.model ? options.engine : forecast::EngineChoice::rules,
          .model = options.model ? options.model->id : "",
          .loading_time = options.loading_time,
          .job_age = options.job_age,
          .profile = {.runs = options.profile.runs}};
}

/// Masks the job's text in the tables that only grow. The other tables are replaced at each write.
void mask_appended_rows(Database& database, const Masker& secrets) {
  const auto mask_column = [&](std::string_view table, std::string_view column, std::string_view condition = "TRUE") {
    std::map<std::string, std::string> changes;
    for (auto row = database.query(fmt::format("SELECT DISTINCT {} FROM {} WHERE {}", column, table, condition));
         row.step();) {
      const std::string text = row.take<Blob>().bytes;
      if (secrets.may_occur_in(text)) changes[text] = secrets.text(text);
    }
    for (const auto& [text, masked] : changes)
      database.change(fmt::format("UPDATE {0} SET {1} = ? WHERE {1} = ?", table, column), masked, text);
  };
  mask_column("event", "detail");
  mask_column("event", "memory_summary");
  mask_column("notice", "text");
  mask_column("point", "phase");
  mask_column("track", "subject", fmt::format("metric = '{}'", process_metric));
}

/// Whether a gauge or a process that last got a point at `last_kept` should get one now. If so, that time is updated.
bool is_point_due(Seconds& last_kept, Seconds now) {
  const Seconds period =
      std::min(longest_point_period, Seconds(std::exp2(std::floor(std::log2(now.count() + 1))) / points_per_doubling));
  if (std::floor(now / period) == std::floor(last_kept / period)) return false;
  last_kept = now;
  return true;
}

}  // namespace

RecordingWriter::RecordingWriter(std::filesystem::path path, AnalyzerSetup setup, Timeline::Capacity capacity,
                                 std::size_t input_capacity)
    : path_(std::move(path)), setup_(std::move(setup)), capacity_(capacity), inputs_(input_capacity) {}

void RecordingWriter::write(const Report& report, std::span<const TrackPoint> points) {
  try {
    Database& database = database_ ? *database_ : create();
    database.execute("BEGIN IMMEDIATE");
    if (!has_schema_) {
      database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                   format_version, schema));
      Blob setup;
      encode(setup_, setup.bytes);
      database.change("INSERT INTO setup VALUES (?)", setup);
    }
    write_report(database, report);
    (timeline_ ? *timeline_ : timeline_.emplace(database, capacity_)).add(points);
    inputs_.write(database);
    database.execute("COMMIT");
    inputs_.note_commit();
    has_schema_ = true;
  } catch (const StoreError&) {
    timeline_.reset();
    if (database_) database_->roll_back();
    if (!has_schema_ && live_lock_) {
      database_.reset();
      live_lock_.reset();
      ::unlink(path_.c_str());
    }
    throw;
  }
}

void RecordingWriter::mask(const Masker& secrets) {
  if (!database_) return;
  try {
    mask_appended_rows(*database_, secrets);
    inputs_.mask(*database_, secrets);
    // Old rows stay in the file's free space, and `secure_delete` misses those that were moved between pages.
    database_->execute("VACUUM");
  } catch (const StoreError&) {
    database_->roll_back();
    throw;
  }
}

Database& RecordingWriter::create() {
  if (!create_private_folders(path_.parent_path())) throw StoreError(describe_errno(errno));
  const int file = ::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) throw StoreError(describe_errno(errno));
  live_lock_ = Descriptor(file);
  Database& database = database_.emplace(path_, take_live_lock(live_lock_));
  // A rollback journal, since a write-ahead log needs shared memory, which NFS cannot give.
  database.execute("PRAGMA journal_mode = DELETE; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY");
  // Nearly all writes append, so a cache of 64 KiB is enough, where the default would fill 2 MB. One write may
  // exceed it by up to 1 MiB, because spilling the cache would take an extra sync.
  database.execute("PRAGMA cache_size = -64; PRAGMA cache_spill = -1024");
  return database;
}

/// What waits for the disk. The worker shares it, since a worker that is stuck in the kernel outlives the recorder.
struct Recorder::Unwritten {
  Unwritten(const std::filesystem::path& path, AnalyzerSetup setup) : writer(path, std::move(setup)) {}

  // Only the worker uses these three.
  RecordingWriter writer;
  Masker secrets_in_file;  ///< The secrets that the file may still contain.
  std::chrono::steady_clock::time_point next_search;

  std::mutex mutex;  ///< Guards everything below.
  std::optional<Report> report;
  std::vector<TrackPoint> points;
  InputBatch inputs;
  Masker new_secrets;
  bool is_up_to_date = false;

  void add_points(std::vector<TrackPoint> more, bool are_older) {
    points.insert(are_older ? points.begin() : points.end(), std::move_iterator(more.begin()),
                  std::move_iterator(more.end()));
    if (points.size() > most_waiting_points) points.erase(points.begin(), points.end() - most_waiting_points);
  }

  void write() {
    std::unique_lock lock(mutex);
    const Report latest = std::exchange(report, std::nullopt).value_or(Report());
    auto batch = std::exchange(points, {});
    const InputBatch ticks = std::exchange(inputs, {});
    secrets_in_file.add_all(std::exchange(new_secrets, {}));
    lock.unlock();
    try {
      writer.add(ticks);
      writer.write(latest, batch);
    } catch (const std::exception&) {
      lock.lock();
      add_points(std::move(batch), true);
      throw;
    }
    lock.lock();
    is_up_to_date = !report;
    lock.unlock();
    remove_secrets(latest.run && latest.run->state != RunState::running);
    // The first writes, which have all of a framework's stacks, would otherwise leave the heap large for good.
    if (!ticks.lasting.empty()) ::malloc_trim(0);
  }

  void remove_secrets(bool has_ended) {
    const auto start = std::chrono::steady_clock::now();
    if (secrets_in_file.count() == 0 || (!has_ended && start < next_search)) return;
    writer.mask(secrets_in_file);
    secrets_in_file = {};
    ::malloc_trim(0);
    next_search = start + search_pause_factor * (std::chrono::steady_clock::now() - start);
  }
};

Recorder::Recorder(const std::filesystem::path& path, const forecast::Options& options)
    : folder_(path.parent_path()), unwritten_(std::make_shared<Unwritten>(path, setup_of(options))) {}

void Recorder::mask(const Masker& secrets) {
  late_secrets_.add_all(secrets);
  new_secrets_.add_all(secrets);
  for (auto& [key, process] : processes_) process.first.name = secrets.text(process.first.name);
}

void Recorder::add(const Tick& tick) {
  if (late_secrets_.count() == 0) {
    add_masked(tick);
    return;
  }
  // A tick may repeat text that was read before a secret in it became known, such as the path of a library.
  Tick copy = tick;
  mask_whole_tick(copy, late_secrets_);
  add_masked(copy);
}

void Recorder::add_masked(const Tick& tick) {
  const Seconds now = tick.time;
  for (const Reading& reading : tick.readings) points_.push_back(point_of(reading));
  for (const SeriesId& series : tick.ended)
    std::erase_if(gauges_kept_at_, [&](const auto& entry) { return entry.first.first == series; });
  for (const Gauge& gauge : tick.gauges) {
    if (is_point_due(gauges_kept_at_.try_emplace({gauge.subject, gauge.name}, -1h).first->second, now))
      points_.push_back(point_of(gauge, now));
  }
  for (const ProcessUsage& process : tick.processes) {
    const CurvePoint sample{now, process.used, process.used};
    auto& [last, range] = processes_.try_emplace({process.pid, process.start_ticks}, process, sample).first->second;
    last = process;
    range.absorb(sample);
  }
  if (!tick.processes.empty() && is_point_due(processes_kept_at_, now)) release_processes();

  const std::scoped_lock lock(unwritten_->mutex);
  unwritten_->inputs.add(tick);
}

/// Each of the largest processes gets one point, with its lowest and highest usage since its previous point.
void Recorder::release_processes() {
  std::vector<TrackPoint> largest;
  largest.reserve(processes_.size());
  for (const auto& [key, process] : processes_) largest.push_back(point_of(process.first, process.second));
  processes_.clear();
  std::ranges::sort(largest, std::greater(), &TrackPoint::high);
  largest.resize(std::min(largest.size(), CurveStore::most_processes));
  std::ranges::move(largest, std::back_inserter(points_));
}

void Recorder::publish(Report report) {
  if (report.run && report.run->state != RunState::running) release_processes();
  const std::scoped_lock lock(unwritten_->mutex);
  unwritten_->add_points(std::exchange(points_, {}), false);
  unwritten_->new_secrets.add_all(std::exchange(new_secrets_, {}));
  unwritten_->is_up_to_date = false;
  // A task that has not yet begun takes the newer report.
  if (!std::exchange(unwritten_->report, std::move(report)))
    worker_.post([unwritten = unwritten_](const std::stop_token&) { unwritten->write(); });
}

bool Recorder::finish() {
  const bool is_done = worker_.wait(disk_timeout);
  const std::scoped_lock lock(unwritten_->mutex);
  if (!is_done && !unwritten_->is_up_to_date) {
    timeout_notice_ = "the disk is not responding, so the end of this run is not recorded";
  } else if (!is_done && late_secrets_.count() > 0) {
    timeout_notice_ =
        "there was no time to remove the job's latest secrets from its recording, so do not share the file";
  }
  return unwritten_->is_up_to_date;
}

std::optional<std::string> Recorder::take_problem() {
  if (timeout_notice_) return std::exchange(timeout_notice_, std::nullopt);
  const auto cause = worker_.take_problem();
  if (!cause || std::exchange(has_reported_problem_, true)) return std::nullopt;
  return fmt::format(
      "cannot record to {}: {}; alerts still work. Free some space there, or set OOMCAST_HOME to another folder",
      printable(folder_.string()), *cause);
}

}  // namespace oomcast::store
