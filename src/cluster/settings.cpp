#include "cluster/settings.hpp"

#include "base/process.hpp"
#include "collect/proc/machine.hpp"

namespace oomcast::cluster {

prometheus::Endpoint ClusterSettings::endpoint(const std::string& url) const {
  if (!ca_file.empty()) return {url, token, ca_file};
  const collect::SystemFiles files;
  return {url, token, collect::find_certificates(files, collect::read_environment(files, ::getpid())).value_or("")};
}

std::string ClusterSettings::node_name() const { return node.empty() ? host_name() : node; }

std::optional<http::Listener> ClusterSettings::open_listener() const {
  return listen ? std::optional(http::listen_on(*listen)) : std::nullopt;
}

}  // namespace oomcast::cluster
