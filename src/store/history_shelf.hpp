#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/descriptor.hpp"
#include "core/memento.hpp"

namespace oomcast::store {

/// The histories of one agent's jobs, a file for each, within a bound on their size.
class HistoryShelf {
 public:
  /// Throws `std::runtime_error` if the folder cannot be made, or another agent has it.
  HistoryShelf(const std::filesystem::path& home, const std::string& node);

  /// By job. A file that is damaged is as good as none.
  [[nodiscard]] static std::optional<JobMemento> read(const std::filesystem::path& folder, const std::string& job);
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Throws `std::runtime_error` if it fails, or if all files together would be over `most`.
  void write(const std::string& job, const JobMemento& memento, Bytes most);
  void remove(const std::string& job);
  void keep_only(const std::set<std::string>& jobs);

  [[nodiscard]] Bytes size() const;

 private:
  std::filesystem::path folder_;
  Descriptor lock_;
  std::map<std::string, Bytes> sizes_;  ///< By the name of the file.
};

}  // namespace oomcast::store
