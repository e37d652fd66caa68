#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "base/worker.hpp"

namespace oomcast::collect {

/// Does reads that may never return, on a thread that can be abandoned.
///
/// To read a process's command line, environment or page tables, the kernel takes its memory lock and accesses its
/// pages. A hung file system can block that for ever, and a user can cause this on purpose. One such job must not stop
/// the agent from watching the others.
class GuardedReader {
 public:
  using Read = std::function<std::optional<std::string>()>;

  struct Target {
    std::string owner;
    int id = 0;

    friend auto operator<=>(const Target&, const Target&) = default;
  };

  /// When this many threads are stuck, for one owner or in total, further reads are refused until one returns. This
  /// bounds the number of abandoned threads.
  static constexpr std::ptrdiff_t most_stuck_for_owner = 4;
  static constexpr std::size_t most_stuck = 64;

  explicit GuardedReader(Seconds timeout = 1s) : timeout_(timeout) {}

  /// Returns nothing if the read times out. It also returns nothing, without waiting, while an earlier read of `target`
  /// is stuck, or if its owner's reads have used up the timeout since `begin_round`. `read` may outlive the call, so it
  /// must own everything that it uses.
  std::optional<std::string> operator()(const Target& target, Read read);

  void begin_round() { waited_.clear(); }

  [[nodiscard]] std::size_t timeouts() const { return timeouts_; }

 private:
  Seconds timeout_;
  std::optional<Worker> worker_;
  std::map<Target, std::weak_ptr<void>> stuck_;  ///< An entry expires when its read returns.
  std::map<std::string, Seconds> waited_;        ///< By owner.
  std::size_t timeouts_ = 0;
};

/// Reads /proc, /sys and similar files. Tests give it their own folder as the root. A process may exit between any two
/// reads, so a failed read is not an error, and gives an empty result.
class SystemFiles {
 public:
  struct Entry {
    std::string name;
    std::uint64_t inode = 0;
  };

  explicit SystemFiles(std::string root = "") : root_(std::move(root)) {}

  [[nodiscard]] std::string path(std::string_view absolute) const { return root_ + std::string(absolute); }
  [[nodiscard]] std::optional<std::string> read(std::string_view absolute) const;
  [[nodiscard]] std::optional<std::string> read_link(std::string_view absolute) const;
  [[nodiscard]] std::vector<Entry> list(std::string_view absolute) const;

  /// Reads a file that holds one number. Empty if it holds a word such as `max`.
  [[nodiscard]] std::optional<double> read_number(std::string_view absolute) const;

  /// For the files in /proc/PID that the kernel reads from the process's own memory. Such a read can hang.
  [[nodiscard]] std::optional<std::string> read_from_memory_of(int pid, std::string_view name) const;

  /// A copy that does `read_from_memory_of` through `guard`, and limits the length of the result.
  [[nodiscard]] SystemFiles guarded_by(std::shared_ptr<GuardedReader> guard) const;

  /// A copy that caches each file until the cache is cleared, for files that many jobs share. Its copies share the
  /// cache.
  [[nodiscard]] SystemFiles with_cache() const;
  void clear_cache() const;

 private:
  using Cache = std::map<std::string, std::optional<std::string>, std::less<>>;

  std::string root_;
  std::shared_ptr<GuardedReader> guard_;
  std::shared_ptr<Cache> cache_;
};

/// `/proc/PID/name`.
std::string proc_path(int pid, std::string_view name);

/// What follows `key` on the line of `text` that starts with it.
std::string_view rest_of_line(std::string_view text, std::string_view key);

/// The number on the line of `text` that starts with `key`, as in `Threads: 4` or `oom_kill 0`.
std::optional<double> field(std::string_view text, std::string_view key);

/// Like `field`, for a size. The number is in bytes, or in KiB if the line says `kB`.
std::optional<Bytes> size_field(std::string_view text, std::string_view key);

}  // namespace oomcast::collect
