#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collect/gpu/gpu_attribution.hpp"
#include "collect/gpu/gpu_driver.hpp"
#include "collect/proc/process_tree.hpp"

namespace oomcast::collect {

/// Samples a job's GPU memory. It never waits for the driver.
class GpuCollector {
 public:
  struct Options {
    GpuDriver::Options driver;
    Environment environment;
    bool job_is_new = true;
  };

  /// The GPUs that the job may use, or why there are none.
  struct Inventory {
    std::vector<std::string> models;
    std::string problem;
    std::string driver_version;
  };

  GpuCollector(SystemFiles files, const Options& options);

  /// Becomes readable when there is something to collect. Negative if nothing more will come by itself.
  [[nodiscard]] int descriptor() const { return driver_.descriptor(); }

  /// What the helper has sent since the last call, which should be no more than a second ago.
  Observation collect(Seconds now, const ProcessTree& tree);

  /// Empty until the driver has answered.
  [[nodiscard]] const std::optional<Inventory>& inventory() const { return inventory_; }

  /// Every GPU, if a round has ended since the last call.
  std::optional<std::vector<GpuCard>> take_cards() { return std::exchange(cards_, std::nullopt); }

 private:
  void take(const GpuDriver::Round& heard, const ProcessTree& tree, Observation& observation);

  SystemFiles files_;
  GpuAttribution attribution_;
  GpuDriver driver_;
  std::optional<Inventory> inventory_;
  std::optional<std::vector<GpuCard>> cards_;
};

}  // namespace oomcast::collect
