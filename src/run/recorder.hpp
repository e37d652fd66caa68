#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "data/report.hpp"
#include "store/recording/timeline.hpp"

namespace oomcast::run {

/// Records a run from a thread of its own, so that a slow, full or hung disk never delays a sample or an alert.
class Recorder {
 public:
  explicit Recorder(const std::filesystem::path& path);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  /// Keeps the samples for the next `publish`. Gauges and processes are kept at a slower pace; a process with its
  /// lowest and highest usage since it was last kept.
  void add(const Observation& observation);

  /// Has `report` and the samples so far written. It does not wait.
  void publish(Report report);

  /// Waits a few seconds at most for what was published. Returns whether the last of it is on the disk.
  bool finish();

  /// What first went wrong, in words. It is given once: writing is tried again at each `publish` without a word.
  std::optional<std::string> take_problem();

 private:
  struct Shared;

  bool is_due(const std::string& subject, Seconds now);
  void release_processes();

  std::shared_ptr<Shared> shared_;  ///< A thread that is stuck in the kernel is left behind, with its share of this.
  std::thread thread_;
  std::vector<store::Point> points_;
  std::map<std::string, Seconds> last_kept_;
  std::map<std::pair<int, std::uint64_t>, std::pair<ProcessUsage, CurvePoint>> held_;
};

}  // namespace oomcast::run
