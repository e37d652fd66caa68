// Writes a run's recording.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/worker.hpp"
#include "data/report.hpp"
#include "store/recording/input_table.hpp"
#include "store/recording/tick_codec.hpp"
#include "store/recording/timeline.hpp"

namespace oomcast::store {

/// Creates the file, which only its user can read, and writes to it. `write` waits for the disk.
class RecordingWriter {
 public:
  /// Nothing is created before the first `write`.
  explicit RecordingWriter(std::filesystem::path path, AnalyzerSetup setup = {}, Timeline::Capacity capacity = {},
                           std::size_t input_capacity = InputWriter::usual_capacity);

  /// The batch is stored by the next `write` that succeeds.
  void add(const InputBatch& batch) { inputs_.add(batch); }

  /// Stores everything, or else stores nothing and throws `StoreError`. A later call may succeed.
  void write(const Report& report, std::span<const TrackPoint> points);

  /// Masks `secrets` in all that has been written. Call this only after a `write` that has succeeded.
  void mask(const Masker& secrets);

 private:
  Database& create();

  std::filesystem::path path_;
  AnalyzerSetup setup_;
  Timeline::Capacity capacity_;
  InputWriter inputs_;
  Descriptor live_lock_;  ///< Outlives `database_`: closing any descriptor of a file drops SQLite's locks on it.
  std::optional<Database> database_;
  std::optional<Timeline> timeline_;
  bool has_schema_ = false;
};

/// Records a run in the background, so that a slow, full or hung disk never delays a sample or an alert.
class Recorder {
 public:
  Recorder(const std::filesystem::path& path, const forecast::Options& options);

  /// Keeps the tick, and the points that charts are drawn from, for the next `publish`.
  void add(const Tick& tick);

  /// Masks newly learned secrets in later ticks and, after the next `publish`, in all that has been recorded.
  void mask(const Masker& secrets);

  /// Starts to write `report` and the ticks so far. It does not wait.
  void publish(Report report);

  /// Waits a few seconds at most for what was published. Returns whether the last of it is on the disk.
  bool finish();

  /// A notice about the first failure. It is returned only once, though every `publish` tries again.
  std::optional<std::string> take_problem();

 private:
  struct Unwritten;

  void add_masked(const Tick& tick);
  void release_processes();

  std::filesystem::path folder_;
  std::shared_ptr<Unwritten> unwritten_;
  Worker worker_{Worker::AtExit::abandon};
  std::optional<std::string> timeout_notice_;
  bool has_reported_problem_ = false;

  Masker late_secrets_;
  Masker new_secrets_;  ///< Since the last `publish`. The search for them must come after the points so far.

  std::vector<TrackPoint> points_;
  std::map<std::pair<SeriesId, std::string>, Seconds> gauges_kept_at_;
  Seconds processes_kept_at_ = -1h;
  std::map<std::pair<int, std::uint64_t>, std::pair<ProcessUsage, CurvePoint>> processes_;  ///< Since their last point.
};

}  // namespace oomcast::store
