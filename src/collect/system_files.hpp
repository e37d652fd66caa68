#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/units.hpp"

namespace oomcast::collect {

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

 private:
  std::string root_;
};

/// `/proc/PID/name`.
std::string proc_path(int pid, std::string_view name);

/// The number on the line of `text` that starts with `key`, as in `Threads: 4` or `oom_kill 0`.
std::optional<double> field(std::string_view text, std::string_view key);

/// The same for a size: in bytes, or in KiB where the line says `kB`.
std::optional<Bytes> size_field(std::string_view text, std::string_view key);

}  // namespace oomcast::collect
