#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace oomcast::store {

/// The files with an extension in one of oomcast's folders, by name. Empty ones are just being made, and are left out.
/// Throws `UserError` if the folder is there but cannot be read.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder, std::string_view extension);

}  // namespace oomcast::store
