#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "data/saved_state.hpp"

namespace oomcast::agent {

/// Keeps the jobs' histories on the disk, from a thread of its own, so that a slow or hung disk delays no sample.
class StateWriter {
 public:
  /// Throws `std::runtime_error` if it can have no folder.
  StateWriter(const std::filesystem::path& home, const std::string& node);
  StateWriter(const StateWriter&) = delete;
  StateWriter& operator=(const StateWriter&) = delete;
  ~StateWriter();

  /// Reads from the disk at once.
  [[nodiscard]] std::optional<SavedState> recall(const std::string& job) const;

  /// Whether so much is waiting that more should not be given yet.
  [[nodiscard]] bool is_behind() const;
  void keep(const std::string& job, SavedState saved, Bytes most_in_all);
  void forget(const std::string& job);
  void keep_only(std::set<std::string> jobs);

  /// Returns false if not all is written by then.
  bool wait(Seconds timeout);

  struct Status {
    Bytes size;
    std::size_t failures = 0;
    std::optional<std::string> problem;  ///< Each is given once.
  };
  Status take_status();

 private:
  struct Desk;

  std::filesystem::path folder_;
  std::shared_ptr<Desk> desk_;  ///< A thread that is stuck in the kernel is left behind, with its share of this.
  std::jthread thread_;
};

}  // namespace oomcast::agent
