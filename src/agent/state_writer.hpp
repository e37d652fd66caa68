#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/worker.hpp"
#include "store/history_store.hpp"

namespace oomcast::agent {

/// Keeps the jobs' histories on the disk. It writes in the background, so that a slow or hung disk delays no sample.
class StateWriter {
 public:
  /// Throws `std::runtime_error` if it can have no folder.
  StateWriter(const std::filesystem::path& home, const std::string& node);

  /// Reads from the disk at once.
  [[nodiscard]] std::optional<SavedState> load(const std::string& job) const;

  /// Whether so much is waiting to be written that no more should be saved yet.
  [[nodiscard]] bool is_behind() const;

  void save(const std::string& job, SavedState state, Bytes most_in_all);
  void remove(const std::string& job);
  void keep_only(std::set<std::string> jobs);

  /// The size of all the histories.
  [[nodiscard]] Bytes size() const { return shared_->size; }

  /// For waiting, and for failures.
  Worker& worker() { return worker_; }

 private:
  struct Shared {
    Shared(const std::filesystem::path& home, const std::string& node) : store(home, node), size(store.size()) {}

    store::HistoryStore store;  ///< Only the worker uses it.
    std::atomic<Bytes> size;
  };

  void post(std::function<void(store::HistoryStore&)> change);

  std::shared_ptr<Shared> shared_;
  std::filesystem::path folder_;
  Worker worker_{Worker::AtExit::abandon};
};

}  // namespace oomcast::agent
