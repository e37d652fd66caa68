// The small JSON files in oomcast's folder. Each holds the name and the version of its format.
#pragma once

#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace oomcast::store {

using Json = nlohmann::ordered_json;

struct JsonFormat {
  std::string_view name;
  int version = 1;
  std::string_view remedy;  ///< What to do about a damaged file.
};

/// Calls `take` with the content, unless there is no such file. `take` may throw `std::invalid_argument`, or let the
/// library throw. Throws `UserError` if the file is unreadable, damaged or of a later version.
void read_json(const std::filesystem::path& path, const JsonFormat& format,
               const std::function<void(const Json&)>& take);

/// Throws `std::system_error`.
void write_json(const std::filesystem::path& path, const JsonFormat& format, const Json& content);

/// The files in `folder` that have `extension`, sorted by name. Empty files are still being created, and are left out.
/// Throws `UserError` if the folder is there but cannot be read.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder, std::string_view extension);

}  // namespace oomcast::store
