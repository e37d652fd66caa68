#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/worker.hpp"
#include "store/recording/writer.hpp"

namespace oomcast::store {

/// Records a run in the background, so that a slow, full or hung disk never delays a sample or an alert.
class Recorder {
 public:
  Recorder(const std::filesystem::path& path, const forecast::Options& options);

  /// Keeps the tick, and the points that charts are drawn from, for the next `publish`.
  void add(const Tick& tick);

  /// Has `report` and the ticks so far written. It does not wait.
  void publish(Report report);

  /// Waits a few seconds at most for what was published. Returns whether the last of it is on the disk.
  bool finish();

  /// What first went wrong, in words. It is given only once, though every `publish` tries again.
  std::optional<std::string> take_problem();

 private:
  struct Unwritten;

  void release_processes();

  std::filesystem::path folder_;
  std::shared_ptr<Unwritten> unwritten_;
  Worker worker_{Worker::AtExit::abandon};
  bool is_hung_ = false;
  bool has_told_problem_ = false;

  std::vector<Point> points_;
  std::map<std::pair<SeriesId, std::string>, Seconds> gauges_kept_at_;
  Seconds processes_kept_at_ = -1h;
  std::map<std::pair<int, std::uint64_t>, std::pair<ProcessUsage, CurvePoint>> processes_;  ///< Since then.
};

}  // namespace oomcast::store
