// The flags with which a watcher takes part in a cluster.
#pragma once

#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "monitor/fleet_settings.hpp"

namespace oomcast::cli {

namespace fleet_flag {
inline constexpr Flag listen{"--listen", "HOST:PORT", "Serve the dashboard and /metrics; a bare PORT is on loopback"};
inline constexpr Flag prometheus{"--prometheus", "URL", "Ask this Prometheus whether other jobs had the same leak"};
inline constexpr Flag remote_write{"--remote-write", "URL",
                                   "Push the metrics here, as in http://HOST:9090/api/v1/write"};
inline constexpr Flag node{"--node", "NAME", "This machine's name in the metrics (default: its host name)"};
}  // namespace fleet_flag

void apply_fleet_flags(const Arguments& arguments, monitor::FleetSettings& settings);

// As in values.hpp. The URL is never quoted.
net::Address read_address(std::string_view place, std::string_view text);
std::string read_server_url(std::string_view place, std::string_view text);

}  // namespace oomcast::cli
