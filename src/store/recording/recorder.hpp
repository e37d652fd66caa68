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

  /// Stores everything, or else stores nothing and throws `StoreError`. A later call may succeed. `late_secrets` are
  /// masked in all that has been stored so far.
  void write(const Report& report, std::span<const TrackPoint> points, const Masker& late_secrets = {});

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
  /// The values that `masker` learns from now on are also masked in what has been recorded. It must outlive the
  /// recorder.
  Recorder(const std::filesystem::path& path, const forecast::Options& options, const Masker& masker);

  /// Keeps the tick, and the points that charts are drawn from, for the next `publish`.
  void add(const Tick& tick);

  /// Starts to write `report` and the ticks so far. It does not wait.
  void publish(Report report);

  /// Waits a few seconds at most for what was published. Returns whether the last of it is on the disk.
  bool finish();

  /// A notice about the first failure. It is returned only once, though every `publish` tries again.
  std::optional<std::string> take_problem();

 private:
  struct Unwritten;

  [[nodiscard]] bool has_late_secrets() const { return masker_->count() > secrets_at_start_; }
  void add_masked(const Tick& tick);
  void release_processes();

  std::filesystem::path folder_;
  std::shared_ptr<Unwritten> unwritten_;
  Worker worker_{Worker::AtExit::abandon};
  bool is_hung_ = false;
  bool has_reported_problem_ = false;

  const Masker* masker_;
  std::size_t secrets_at_start_;

  std::vector<TrackPoint> points_;
  std::map<std::pair<SeriesId, std::string>, Seconds> gauges_kept_at_;
  Seconds processes_kept_at_ = -1h;
  std::map<std::pair<int, std::uint64_t>, std::pair<ProcessUsage, CurvePoint>> processes_;  ///< Since their last point.
};

}  // namespace oomcast::store
