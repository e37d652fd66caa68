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

/// Like `read_file`, but returns nothing instead of throwing.
std::optional<std::string> try_read_file(const std::filesystem::path& path, std::size_t most);

/// Writes a private file atomically, and creates its folder if needed. A reader sees either the old content or the new,
/// even after a crash. Throws `std::system_error`.
void replace_file(const std::filesystem::path& path, std::string_view content);

/// The path of an installed file, which is in ../lib relative to the running program.
std::filesystem::path installed_file(const std::filesystem::path& name);

/// Unlike `create_directories`, this never leaves a new folder open to others, even for a moment. Returns false, with
/// `errno` set, if it fails.
bool create_private_folders(const std::filesystem::path& folder);

}  // namespace oomcast
