#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "agent/prometheus_source.hpp"
#include "run/settings.hpp"

namespace oomcast::agent {

struct AgentOptions {
  /// Is called at the start, and at each SIGHUP. Throws `UserError`.
  std::function<run::Settings()> read_settings;
  std::optional<std::size_t> cpu;
  std::optional<int> under;  ///< Only the descendants of this process are watched.
  std::optional<PrometheusSource::Options> from_prometheus;
};

/// Runs until SIGTERM or SIGINT. Throws `UserError` if the agent cannot start.
void run_agent(const AgentOptions& options);

}  // namespace oomcast::agent
