#include "monitor/fleet_settings.hpp"

#include "collect/certificates.hpp"
#include "core/environment.hpp"

namespace oomcast::monitor {

prometheus::Endpoint FleetSettings::endpoint(const std::string& url) const {
  if (!ca_file.empty()) return {url, token, ca_file};
  const collect::SystemFiles files;
  return {url, token, collect::find_certificates(files, collect::read_environment(files, ::getpid())).value_or("")};
}

std::string FleetSettings::node_name() const { return node.empty() ? host_name() : node; }

std::optional<net::Listener> FleetSettings::open_listener() const {
  return listen ? std::optional(net::listen_on(*listen)) : std::nullopt;
}

}  // namespace oomcast::monitor
