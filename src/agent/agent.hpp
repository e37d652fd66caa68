#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>

#include "agent/prometheus_source.hpp"
#include "base/files.hpp"
#include "run/settings.hpp"

namespace oomcast::agent {

struct AgentOptions {
  /// At the start, and at each SIGHUP. Throws `UserError`.
  std::function<run::Settings()> read_settings;
  std::optional<std::size_t> cpu;
  std::optional<int> under;
  std::optional<PrometheusSource::Options> from_prometheus;
};

/// Until SIGTERM or SIGINT. Throws `UserError` if it cannot begin.
void run_agent(const AgentOptions& orders);

// What the agent does to itself before it begins. Both throw `UserError`.

/// Its threads and helpers inherit this.
void pin_to_cpu(std::size_t cpu);

/// Root must not read a model from, or write through a link in, a folder that a user can change.
void require_trusted_home(const std::filesystem::path& home);

/// SIGTERM, SIGINT and SIGHUP as something to read. It must be made before any thread.
class Signals {
 public:
  Signals();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  bool wants_stop();
  bool take_reload();

 private:
  void read();

  Descriptor descriptor_;
  bool wants_stop_ = false;
  bool wants_reload_ = false;
};

}  // namespace oomcast::agent
