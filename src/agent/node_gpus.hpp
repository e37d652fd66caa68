#pragma once

#include <optional>
#include <set>

#include "collect/gpu/gpu_driver.hpp"
#include "monitor/settings.hpp"

namespace oomcast::agent {

/// The one connection to the driver that all of a node's jobs share.
class NodeGpus {
 public:
  /// Starts, stops or restarts the helper as need be.
  void configure(const monitor::Settings& settings, Seconds interval);

  [[nodiscard]] int descriptor() const { return driver_ ? driver_->descriptor() : -1; }

  /// Returns notices for the log.
  std::vector<std::string> attend();

  /// The latest state with all faults since the last call, if the driver has spoken since.
  std::optional<collect::GpuDriver::Round> take_round() { return std::exchange(round_, std::nullopt); }

  /// The processes that the driver last listed.
  [[nodiscard]] const std::set<int>& pids() const { return pids_; }
  [[nodiscard]] std::size_t failures() const { return failures_; }

 private:
  collect::GpuDriver::Options options_;
  std::optional<collect::GpuDriver> driver_;
  std::optional<collect::GpuDriver::Round> round_;
  std::set<int> pids_;
  std::size_t failures_ = 0;
  std::optional<bool> told_of_gpus_;  ///< Whether the log last said that GPUs are watched, or that they are not.
};

}  // namespace oomcast::agent
