#pragma once

#include <filesystem>

#include "monitor/settings.hpp"

namespace oomcast::cli {

/// The defaults with the file's keys on top. Throws `UserError` for a file that cannot be read, is not TOML, or has an
/// unknown key or a bad value.
monitor::Settings read_config(const std::filesystem::path& path);

}  // namespace oomcast::cli
