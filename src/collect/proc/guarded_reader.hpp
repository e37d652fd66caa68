#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace oomcast::collect {

/// Does reads that may never return, on a thread that can be left behind.
///
/// A process's command line, environment and page tables are read under its memory lock, and from its pages. A hung
/// file system holds those for ever, and a user can arrange that. One such job must not blind the agent to the others.
class GuardedReader {
 public:
  using Read = std::function<std::optional<std::string>()>;

  struct Subject {
    std::string owner;
    int id = 0;

    friend auto operator<=>(const Subject&, const Subject&) = default;
  };

  /// With this many threads stuck, nothing more is read, of that owner or at all, until one returns.
  static constexpr std::ptrdiff_t most_stuck_for_owner = 4;
  static constexpr std::size_t most_stuck = 64;

  explicit GuardedReader(Seconds timeout = 1s) : timeout_(timeout) {}
  GuardedReader(const GuardedReader&) = delete;
  GuardedReader& operator=(const GuardedReader&) = delete;
  ~GuardedReader();

  /// Empty if it takes too long; and at once while an earlier read of the same `subject` hangs, or if its owner's reads
  /// have together taken too long in this round. `read` may outlive the call, so it must own all that it uses.
  std::optional<std::string> operator()(const Subject& subject, Read read);

  void begin_round() { waited_.clear(); }

  [[nodiscard]] std::size_t timeouts() const { return timeouts_; }

 private:
  struct Worker;

  Seconds timeout_;
  std::shared_ptr<Worker> worker_;
  std::map<Subject, std::weak_ptr<Worker>> stuck_;
  std::map<std::string, Seconds> waited_;  ///< By owner.
  std::size_t timeouts_ = 0;
};

}  // namespace oomcast::collect
