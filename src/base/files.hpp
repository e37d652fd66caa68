// Small files, read and written whole.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace oomcast {

/// Throws `std::system_error`, with `file_too_large` if there are more than `most` bytes.
std::string read_file(const std::filesystem::path& path, std::size_t most);

/// Empty where `read_file` would throw.
std::optional<std::string> try_read_file(const std::filesystem::path& path, std::size_t most);

/// Makes the folder if need be. A reader sees the old content or the new, even after a crash. The file is private.
/// Throws `std::system_error`.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// Where `name` is installed: in ../lib from the running program.
std::filesystem::path installed_file(const std::filesystem::path& name);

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
