#pragma once

#include <filesystem>

#include "cli/config_value.hpp"
#include "monitor/settings.hpp"

namespace oomcast::cli {

inline constexpr auto fleet_sections = name_list("agent", "server", "prometheus");

/// Reads one of those. Without `needs_secrets`, the variables and files that hold tokens are left alone.
void read_fleet_section(const std::string& name, const toml::table& section, const std::filesystem::path& path,
                        bool needs_secrets, monitor::Settings& settings);

}  // namespace oomcast::cli
