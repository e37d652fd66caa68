// The flags that several commands have, and the settings that they and the config file add up to.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/parser.hpp"
#include "cluster/settings.hpp"
#include "logs/options.hpp"
#include "run/settings.hpp"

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
run::Settings configured_settings(const Arguments& arguments);

/// The same with the tokens, which are then required to be there.
run::Settings viewing_settings(const Arguments& arguments);

/// The same with the channels, from wherever they are given.
run::Settings alerting_settings(const Arguments& arguments);

/// The settings for `run`, `watch` and `agent`.
run::Settings live_settings(const Arguments& arguments);

/// `--language`, or else the config file's.
Language language_of(const Arguments& arguments);

/// The exit code of a command that has done its work, with `--fail-on-leak` taken into account.
int verdict_status(const Arguments& arguments, Verdict verdict);

/// Where recordings are kept.
std::filesystem::path home_folder();

// The flags that say what a memory log does not.

namespace log_flag {
inline constexpr Flag limit{flag::limit.name, flag::limit.value, "Forecast against this limit (24GiB, 500M, or bytes)"};
inline constexpr Flag interval{flag::interval.name, flag::interval.value, "Time between rows, for a log without times"};
inline constexpr Flag unit{"--unit", "UNIT", "Of usage, for a log that states none: bytes, MiB, GB, %"};
inline constexpr Flag usage{"--usage", "COLUMN", "Read this column as memory usage; may be repeated", true};
inline constexpr Flag time{"--time", "COLUMN", "Read this column as the time"};
inline constexpr Flag columns{"--columns", "LIST", "Column names, for a log without a header"};
inline constexpr Flag gpus{"--gpus", "COUNT", "How many GPUs take turns, in a log without an index"};
inline constexpr Flag decimal{"--decimal", "point|comma", "The decimal mark, where 1,234 may be read in two ways"};
inline constexpr Flag date_order{"--date-order", "dmy|mdy", "How to read 01/02/2025"};
}  // namespace log_flag

logs::LogOptions log_options(const Arguments& arguments);

// The flags with which a watcher takes part in a cluster.

namespace fleet_flag {
inline constexpr Flag listen{"--listen", "HOST:PORT", "Serve the dashboard and /metrics; a bare PORT is on loopback"};
inline constexpr Flag prometheus{"--prometheus", "URL", "Ask this Prometheus whether other jobs had the same leak"};
inline constexpr Flag remote_write{"--remote-write", "URL",
                                   "Push the metrics here, as in http://HOST:9090/api/v1/write"};
inline constexpr Flag node{"--node", "NAME", "This machine's name in the metrics (default: its host name)"};
}  // namespace fleet_flag

void apply_fleet_flags(const Arguments& arguments, cluster::ClusterSettings& settings);

// As in values.hpp. The URL is never quoted.
http::Address read_address(std::string_view place, std::string_view text);
std::string read_server_url(std::string_view place, std::string_view text);

/// Adds a channel for each of `urls`, or else for each in OOMCAST_NOTIFY. One that the config has too is left to it.
void add_notify_urls(std::vector<std::string> urls, run::Settings& settings);

}  // namespace oomcast::cli
