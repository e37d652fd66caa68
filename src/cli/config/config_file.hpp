#pragma once

#include <filesystem>
#include <optional>

#include "cli/config/config_value.hpp"
#include "run/settings.hpp"

namespace oomcast::cli {

/// Asks for the channels too. Only commands that send need them, and their secrets.
struct Alerting {
  std::optional<Language> language;  ///< In place of the file's own, for channels that name none.
};

/// The defaults with the file's keys on top. Throws `UserError` for a file that cannot be read, is not TOML, or has an
/// unknown key or a bad value. `needs_tokens` asks for the secrets of the server and of Prometheus without the
/// channels.
run::Settings read_config(const std::filesystem::path& path, const std::optional<Alerting>& alerting,
                          bool needs_tokens = false);

inline constexpr auto fleet_sections = name_list("agent", "server", "prometheus");

/// Reads one of those. Without `needs_secrets`, the variables and files that hold tokens are left alone.
void read_fleet_section(const std::string& name, const toml::table& section, const std::filesystem::path& path,
                        bool needs_secrets, run::Settings& settings);

}  // namespace oomcast::cli
