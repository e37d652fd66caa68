#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "data/saved_state.hpp"

namespace oomcast::store {

/// The histories of one agent's jobs, a file for each, within a bound on their size.
class HistoryStore {
 public:
  /// Throws `std::runtime_error` if the folder cannot be made, or another agent has it.
  HistoryStore(const std::filesystem::path& home, const std::string& node);

  /// By job. A file that is damaged is as good as none.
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

// The file in which the agent keeps one job's history: the line `oomcast-history VERSION DIGEST`, and then CBOR under
// Snappy. The digest is of all that follows the line.

std::string encode_history(const SavedState& saved);

/// Empty if `content` is damaged, or of a later version.
std::optional<SavedState> decode_history(std::string_view content);

}  // namespace oomcast::store
