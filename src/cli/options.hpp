// The flags that several commands have, and the settings that they and the config file add up to.
#pragma once

#include <filesystem>
#include <optional>

#include "cli/command.hpp"
#include "monitor/settings.hpp"

namespace oomcast::cli {

namespace flag {
inline constexpr Flag json{"--json", "PATH", "Write the result as JSON; - is standard output"};
inline constexpr Flag html{"--html", "PATH", "Write the report as one page that needs no network"};
inline constexpr Flag limit{"--limit", "SIZE", "Forecast against this host limit (2GiB, 500M); never enforced"};
inline constexpr Flag interval{"--interval", "TIME", "Time between samples, from 10ms (default 1s)"};
inline constexpr Flag engine{"--engine", "NAME", "Forecaster: auto (default), rules or model"};
inline constexpr Flag name{"--name", "NAME", "The job's profile goes by this, and not by its command"};
inline constexpr Flag kind{"--kind", "gpu|host", "What a plain series measures (default host)"};
inline constexpr Flag model{"--model", "MODEL", "An id, a file, candidate or built-in (default: the active one)"};
inline constexpr Flag on_critical{"--on-critical", "ACTION",
                                  "With 15 minutes left, once: signal:USR1, or exec:PROGRAM"};
inline constexpr Flag notify{"--notify", "URL", "Send alerts to this webhook or mail server too; may be repeated",
                             true};
inline constexpr Flag language{"--language", "en|zh",
                               "The language of pages, and of alerts that are sent (default en)"};
inline constexpr Flag fail_on_leak{"--fail-on-leak", "", "Exit 3 if all else went well but memory leaks"};
inline constexpr Flag config{"--config", "FILE", "Default: $XDG_CONFIG_HOME/oomcast/config.toml"};
}  // namespace flag

/// The config file that is in force: the one named, or the default one if it exists.
std::optional<std::filesystem::path> config_path(const Arguments& arguments);
std::filesystem::path default_config_path();

/// The user's own tables for `explain`: the TOML files in `signatures`, beside the default config.
std::vector<std::filesystem::path> signature_files();

/// The config file's settings alone, without its channels.
monitor::Settings configured_settings(const Arguments& arguments);

/// The same with the tokens, which are then required to be there.
monitor::Settings viewing_settings(const Arguments& arguments);

/// The same with the channels, from wherever they are given.
monitor::Settings alerting_settings(const Arguments& arguments);

/// The settings for `run`, `watch` and `agent`.
monitor::Settings live_settings(const Arguments& arguments);

/// `--language`, or else the config file's.
Language language_of(const Arguments& arguments);

/// The exit code of a command that has done its work, with `--fail-on-leak` taken into account.
int verdict_status(const Arguments& arguments, Verdict verdict);

/// Where recordings are kept.
std::filesystem::path home_folder();

}  // namespace oomcast::cli
