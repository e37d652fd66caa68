// The histories that let an agent continue its forecasts after a restart.
//
// Each job has one file. It has the line `oomcast-history VERSION DIGEST`, followed by CBOR that is compressed with
// Snappy. The digest covers everything after that line.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/worker.hpp"
#include "data/forecast.hpp"

namespace oomcast::store {

/// The history of one job.
struct SavedState {
  /// Differs for another job that later has the same name or pid, also after a reboot.
  std::string launch_id;
  Seconds origin{};  ///< When the samples' clock began, as the time since the boot.
  std::vector<SavedSeries> series;
};

std::string encode_history(const SavedState& saved);

/// Empty if `content` is damaged, or of a later version.
std::optional<SavedState> decode_history(std::string_view content);

/// The folder with the histories of one agent's jobs.
class HistoryStore {
 public:
  /// Throws `std::runtime_error` if the folder cannot be made, or another agent has it.
  HistoryStore(const std::filesystem::path& home, const std::string& node);

  /// Empty if the job has no file, or its file is damaged.
  [[nodiscard]] static std::optional<SavedState> read(const std::filesystem::path& folder, const std::string& job);
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Throws `std::runtime_error` if it fails, or if all files together would be over `most`.
  void write(const std::string& job, const SavedState& saved, Bytes most);
  void remove(const std::string& job);
  void keep_only(const std::set<std::string>& jobs);

  [[nodiscard]] Bytes size() const;

 private:
  std::filesystem::path folder_;
  Descriptor lock_;
  std::map<std::string, Bytes> sizes_;  ///< By the name of the file.
};

/// Keeps the jobs' histories on the disk. It writes in the background, so that a slow or hung disk delays no sample.
class StateWriter {
 public:
  /// Throws `std::runtime_error` if the folder cannot be used.
  StateWriter(const std::filesystem::path& home, const std::string& node);

  /// Unlike the functions below, this waits for the disk.
  [[nodiscard]] std::optional<SavedState> load(const std::string& job) const;

  /// Whether so much is waiting to be written that no more should be saved yet.
  [[nodiscard]] bool is_behind() const;

  void save(const std::string& job, SavedState state, Bytes most_in_all);
  void remove(const std::string& job);
  void keep_only(std::set<std::string> jobs);

  /// The size of all the histories.
  [[nodiscard]] Bytes size() const { return shared_->size; }

  /// For waiting until the writes are done, and for their failures.
  Worker& worker() { return worker_; }

 private:
  struct Shared {
    Shared(const std::filesystem::path& home, const std::string& node)
        : histories(home, node), size(histories.size()) {}

    HistoryStore histories;  ///< Only the worker uses it.
    std::atomic<Bytes> size;
  };

  void post(std::function<void(HistoryStore&)> change);

  std::shared_ptr<Shared> shared_;
  std::filesystem::path folder_;
  Worker worker_{Worker::AtExit::abandon};
};

}  // namespace oomcast::store
