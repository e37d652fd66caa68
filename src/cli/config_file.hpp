#pragma once

#include <filesystem>
#include <optional>

#include "monitor/settings.hpp"

namespace oomcast::cli {

/// Asks for the channels too. Only commands that send need them, and their secrets.
struct Alerting {
  std::optional<Language> language;  ///< In place of the file's own, for channels that name none.
};

/// The defaults with the file's keys on top. Throws `UserError` for a file that cannot be read, is not TOML, or has an
/// unknown key or a bad value. `needs_tokens` asks for the secrets of the server and of Prometheus without the
/// channels.
monitor::Settings read_config(const std::filesystem::path& path, const std::optional<Alerting>& alerting,
                              bool needs_tokens = false);

}  // namespace oomcast::cli
