#pragma once

#include <optional>
#include <string>

#include "base/translator.hpp"
#include "cluster/http/listener.hpp"
#include "cluster/prometheus/client.hpp"

namespace oomcast::cluster {

/// How a watcher takes part in a cluster.
struct ClusterSettings {
  std::string node;  ///< Empty means the host's name.
  std::optional<http::Address> listen;
  http::AccessPolicy access;
  Language language = Language::en;  ///< The language in which the dashboard opens.

  std::string query_url;
  std::string write_url;
  std::string token;  ///< A bearer token for both URLs.
  std::string ca_file;
  Seconds push_interval = 15s;

  [[nodiscard]] bool is_on() const { return listen || !query_url.empty() || !write_url.empty(); }

  /// Uses the machine's certificates if the config names none.
  [[nodiscard]] prometheus::Endpoint endpoint(const std::string& url) const;
  [[nodiscard]] std::string node_name() const;

  /// Opens the socket, if one is wanted. Throws `UserError`.
  [[nodiscard]] std::optional<http::Listener> open_listener() const;
};

struct AgentSettings {
  http::Address listen{.port = 9763};
  std::optional<Seconds> interval;
  Bytes min_size = 512_MiB;    ///< A plain process tree that uses no GPU is a job from this size on.
  std::optional<Bytes> limit;  ///< An upper bound on every job's host limit.
  std::optional<std::size_t> max_jobs;
  Bytes disk = 256_MiB;
};

}  // namespace oomcast::cluster
