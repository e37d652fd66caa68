#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace oomcast::store {

/// The folder of recordings. Each run has a file of its own and there is no index, so any number of watchers can
/// start at once, on any number of machines.
class RecordingStore {
 public:
  explicit RecordingStore(const std::filesystem::path& home) : folder_(home / "runs") {}

  /// Ids sort by the time at which they were made.
  static std::string new_id();

  [[nodiscard]] std::filesystem::path path_of(const std::string& id) const;

  /// Oldest first. Throws `UserError` if the folder is there but cannot be read.
  [[nodiscard]] std::vector<std::filesystem::path> list() const;

  /// The recordings that were written so recently that their runs may be live. Throws as `list` does.
  [[nodiscard]] std::vector<std::filesystem::path> list_recent() const;

  /// The recording that `name` means: a path, an id, or a part of just one id. Without a name, it is the latest one.
  /// Throws `UserError` if there is no such recording.
  [[nodiscard]] std::filesystem::path find(const std::optional<std::string>& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace oomcast::store
