#pragma once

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

namespace oomcast::collect {

class GuardedReader;

/// The files in which the kernel describes itself. Tests give it a folder of their own as the root.
/// Processes come and go between any two reads, so what cannot be read is simply empty.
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

  /// A file that holds one number. `max` gives nothing.
  [[nodiscard]] std::optional<double> read_number(std::string_view absolute) const;

  /// One of the files in /proc/PID that the kernel reads from the process's own memory.
  [[nodiscard]] std::optional<std::string> read_from_memory_of(int pid, std::string_view name) const;

  /// A copy that does those reads through `guard`, and cuts them short.
  [[nodiscard]] SystemFiles guarded_by(std::shared_ptr<GuardedReader> guard) const;

  /// A copy that reads each file once until `forget`, for what many jobs have in common. Its copies share that memory.
  [[nodiscard]] SystemFiles remembering() const;
  void forget() const;

 private:
  using Texts = std::map<std::string, std::optional<std::string>, std::less<>>;

  std::string root_;
  std::shared_ptr<GuardedReader> guard_;
  std::shared_ptr<Texts> texts_;
};

/// `/proc/PID/name`.
std::string proc_path(int pid, std::string_view name);

/// What follows `key` on the line of `text` that starts with it.
std::string_view rest_of_line(std::string_view text, std::string_view key);

/// The number on the line of `text` that starts with `key`, as in `Threads: 4` or `oom_kill 0`.
std::optional<double> field(std::string_view text, std::string_view key);

/// The same for a size: in bytes, or in KiB where the line says `kB`.
std::optional<Bytes> size_field(std::string_view text, std::string_view key);

}  // namespace oomcast::collect
