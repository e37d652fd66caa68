#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "data/profile.hpp"

namespace oomcast::store {

/// The folder of job profiles, with a file for each job of each project.
class ProfileStore {
 public:
  /// This many of the latest runs are kept for each GPU model.
  static constexpr std::size_t most_runs = 5;

  explicit ProfileStore(const std::filesystem::path& home) : folder_(home / "profiles") {}

  [[nodiscard]] std::filesystem::path path_of(const std::string& project, const std::string& job) const;
  [[nodiscard]] std::vector<std::filesystem::path> list() const;

  /// The profile has no runs if there is no such file. Throws `UserError` if it is unreadable, damaged or of a later
  /// version.
  static Profile read(const std::filesystem::path& path);

  /// Never writes over a file that it cannot read. Of two runs that end at the same moment, one may be left out.
  void add(const std::string& project, const std::string& job, const RunPattern& run) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace oomcast::store
