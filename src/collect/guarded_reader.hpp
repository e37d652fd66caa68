#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/units.hpp"

namespace oomcast::collect {

/// Does reads that may never return, on a thread that can be left behind.
///
/// A process's command line, environment and page tables are read under its memory lock, and from its pages. A hung
/// file system holds those for ever, and a user can arrange that. One such job must not blind the agent to the others.
class GuardedReader {
 public:
  using Read = std::function<std::optional<std::string>()>;

  /// With this many threads stuck, nothing more is read until one returns.
  static constexpr std::size_t most_stuck = 16;

  explicit GuardedReader(Seconds patience = 1s) : patience_(patience) {}
  GuardedReader(const GuardedReader&) = delete;
  GuardedReader& operator=(const GuardedReader&) = delete;
  ~GuardedReader();

  /// Empty if it takes too long, and at once while an earlier read of the same `subject` hangs. `read` may outlive the
  /// call, so it must own all that it uses.
  std::optional<std::string> operator()(const std::string& subject, Read read);

  [[nodiscard]] std::size_t timeouts() const { return timeouts_; }

 private:
  struct Worker;

  Seconds patience_;
  std::shared_ptr<Worker> worker_;
  std::map<std::string, std::weak_ptr<Worker>> stuck_;
  std::size_t timeouts_ = 0;
};

}  // namespace oomcast::collect
