// Small files, read and written whole.
#pragma once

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

}  // namespace oomcast
