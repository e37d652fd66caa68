#pragma once

#include <filesystem>
#include <optional>

#include "run/settings.hpp"

namespace oomcast::cli {

/// The parts of the config that a command needs. A secret in a variable or a file must be there only if it is needed.
struct ConfigNeeds {
  bool tokens = false;               ///< Those of oomcast's own server and of Prometheus.
  bool channels = false;             ///< With their secrets.
  std::optional<Language> language;  ///< Replaces the file's own, also in the channels that name none.
};

/// The default settings, with the file's keys applied. Throws `UserError` if the file cannot be read, is not TOML, or
/// has an unknown key or a bad value.
run::Settings read_config(const std::filesystem::path& path, const ConfigNeeds& needs);

}  // namespace oomcast::cli
