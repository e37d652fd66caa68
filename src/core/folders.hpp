#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

namespace oomcast {

/// Unlike `create_directories`, this never leaves a new folder open to others, even for a moment. Returns false, with
/// `errno` set, if it fails.
inline bool create_private_folders(const std::filesystem::path& folder) {
  std::filesystem::path partial;
  for (const auto& part : folder) {
    partial /= part;
    if (::access(partial.c_str(), F_OK) != 0 && ::mkdir(partial.c_str(), S_IRWXU) != 0 && errno != EEXIST) return false;
  }
  return true;
}

}  // namespace oomcast
