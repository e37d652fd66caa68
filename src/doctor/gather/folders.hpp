// Helpers for reading files and folders that may be missing.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "collect/proc/system_files.hpp"

namespace oomcast::doctor {

inline bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

/// Empty unless `path` is a readable regular file. Reading a pipe could block forever.
inline std::string text_of_file(const std::filesystem::path& path) {
  return is_file(path) ? collect::SystemFiles().read(path.native()).value_or("") : "";
}

/// `path` with links resolved, or unchanged if a link is broken.
inline std::filesystem::path real_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real;
}

/// The entries of `folder` whose names begin with `prefix`, in order, each with `below` appended.
inline std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder, std::string_view prefix = "",
                                                     std::string_view below = "") {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : collect::SystemFiles().list(folder.native())) {
    if (entry.name.starts_with(prefix) && !entry.name.starts_with('.'))
      paths.push_back(folder / (entry.name + std::string(below)));
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace oomcast::doctor
