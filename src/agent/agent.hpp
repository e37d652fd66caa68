#pragma once

#include <functional>
#include <optional>

#include "agent/prometheus_source.hpp"
#include "monitor/settings.hpp"

namespace oomcast::agent {

struct Orders {
  /// At the start, and at each SIGHUP. Throws `UserError`.
  std::function<monitor::Settings()> read_settings;
  std::optional<std::size_t> cpu;
  std::optional<int> under;
  std::optional<PrometheusSource::Options> from_prometheus;
};

/// Until SIGTERM or SIGINT. Throws `UserError` if it cannot begin.
void run_agent(const Orders& orders);

}  // namespace oomcast::agent
