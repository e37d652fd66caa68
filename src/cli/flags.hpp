// The flags that several commands share, and the settings that result from the flags and the config file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/parser.hpp"
#include "logs/options.hpp"
#include "run/settings.hpp"

namespace oomcast::cli {

namespace flag {
inline constexpr Flag json{"--json", "PATH", "Write the result as JSON; - is standard output"};
inline constexpr Flag html{"--html", "PATH", "Write the report as one page that needs no network"};
inline constexpr Flag limit{"--limit", "SIZE", "Forecast against this host limit (2GiB, 500M); never enforced"};
inline constexpr Flag interval{"--interval", "TIME", "Time between samples, from 10ms (default 1s)"};
inline constexpr Flag engine{"--engine", "NAME", "Forecaster: auto (default), rules or model"};
inline constexpr Flag name{"--name", "NAME", "Name the job's profile in its folder (default: its command)"};
inline constexpr Flag kind{"--kind", "gpu|host", "What a plain series measures (default host)"};
inline constexpr Flag model{"--model", "MODEL", "An id, a file, candidate or built-in (default: the active one)"};
inline constexpr Flag on_critical{"--on-critical", "ACTION",
                                  "With 15 minutes left, once: signal:USR1, or exec:PROGRAM"};
inline constexpr Flag notify{"--notify", "URL", "Send alerts to this webhook or mail server too; may be repeated",
                             true};
inline constexpr Flag language{"--language", "en|zh",
                               "The language of pages, and of alerts that are sent (default en)"};
inline constexpr Flag fail_on_leak{"--fail-on-leak", "", "Exit 3 if all else went well but memory leaks"};
inline constexpr Flag quiet{"--quiet", "", "Print nothing about a healthy job, not even the summary"};
inline constexpr Flag config{"--config", "FILE", "Default: $XDG_CONFIG_HOME/oomcast/config.toml"};
}  // namespace flag

/// The flags that say what a log does not say about itself.
namespace log_flag {
inline constexpr Flag limit{flag::limit.name, flag::limit.value, "Forecast against this limit (24GiB, 500M, or bytes)"};
inline constexpr Flag interval{flag::interval.name, flag::interval.value, "Time between rows, for a log without times"};
inline constexpr Flag unit{"--unit", "UNIT", "The unit of usage, for a log that states none: bytes, MiB, GB, %"};
inline constexpr Flag usage{"--usage", "COLUMN", "Read this column as memory usage; may be repeated", true};
inline constexpr Flag time{"--time", "COLUMN", "Read this column as the time"};
inline constexpr Flag columns{"--columns", "LIST", "Column names, for a log without a header"};
inline constexpr Flag gpus{"--gpus", "COUNT", "The number of GPUs, for a log without an index"};
inline constexpr Flag decimal{"--decimal", "point|comma", "The decimal mark, where 1,234 may be read in two ways"};
inline constexpr Flag date_order{"--date-order", "dmy|mdy", "How to read 01/02/2025"};
inline constexpr Flag encoding{"--encoding", "NAME",
                               "For a log without a byte-order mark: GBK, UTF-16LE... (default UTF-8)"};
}  // namespace log_flag

/// The flags that connect a watcher to a cluster.
namespace cluster_flag {
inline constexpr Flag listen{"--listen", "HOST:PORT", "Serve the dashboard and /metrics; a bare PORT is on loopback"};
inline constexpr Flag prometheus{"--prometheus", "URL", "Ask this Prometheus whether other jobs had the same leak"};
inline constexpr Flag remote_write{"--remote-write", "URL",
                                   "Push the metrics here, as in http://HOST:9090/api/v1/write"};
inline constexpr Flag node{"--node", "NAME", "This machine's name in the metrics (default: its host name)"};
}  // namespace cluster_flag

/// The config file that is in force: the one named, or the default one if it exists.
std::optional<std::filesystem::path> config_path(const Arguments& arguments);
std::filesystem::path default_config_path();

/// The user's own tables for `explain`: the TOML files in `signatures`, beside the default config.
std::vector<std::filesystem::path> signature_files();

/// The config file's settings, without its channels. Tokens are fetched only if `--prometheus` is given.
run::Settings configured_settings(const Arguments& arguments);

/// The settings for `top`, which needs the tokens only if a server is named.
run::Settings viewing_settings(const Arguments& arguments);

/// The config file's settings, with the tokens and with the channels from the config, the flags and the environment.
run::Settings alerting_settings(const Arguments& arguments);

/// The settings for `run`, `watch` and `agent`.
run::Settings live_settings(const Arguments& arguments);

/// `--language`, or else the config file's.
Language language_of(const Arguments& arguments);

/// The exit code of a command that has done its work, with `--fail-on-leak` taken into account.
int verdict_status(const Arguments& arguments, Verdict verdict);

/// Where recordings are kept.
std::filesystem::path home_folder();

/// The values of the flags in `log_flag`, and of `--kind`.
logs::LogOptions log_options(const Arguments& arguments);

}  // namespace oomcast::cli
