#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collect/gpu/gpu_attribution.hpp"
#include "collect/gpu/gpu_card.hpp"
#include "collect/gpu/nvml_helper.hpp"
#include "collect/process_tree.hpp"

namespace oomcast::collect {

/// Samples a job's GPU memory through the helper process, and keeps watch on the helper. It never waits for it.
class GpuCollector {
 public:
  struct Options {
    Seconds period{};
    Seconds timeout{};                             ///< A driver that is silent for this long has hung.
    std::chrono::steady_clock::time_point origin;  ///< Time zero of the samples.
    Environment environment;
    bool job_is_new = true;
  };

  /// The GPUs that the job may use, or why there are none.
  struct Inventory {
    std::vector<std::string> models;
    std::string problem;
  };

  GpuCollector(SystemFiles files, const Options& options);

  /// Becomes readable when there is something to collect. Negative if nothing more will come by itself.
  [[nodiscard]] int descriptor() const { return helper_ ? helper_->socket().get() : -1; }

  /// What the helper has sent since the last call, which should be no more than a second ago.
  Observation collect(Seconds now, const ProcessTree& tree);

  /// Empty until the driver has answered.
  [[nodiscard]] const std::optional<Inventory>& inventory() const { return inventory_; }

  /// Every GPU, if a round has ended since the last call.
  std::optional<std::vector<GpuCard>> take_cards() { return std::exchange(cards_, std::nullopt); }

 private:
  void start_helper(Seconds now);
  void finish_round(Seconds time, const ProcessTree& tree, Observation& observation);
  void give_up_on_helper(Seconds now, bool hung, Observation& observation);

  SystemFiles files_;
  Options options_;
  GpuAttribution attribution_;
  std::optional<NvmlHelper> helper_;
  std::optional<Inventory> inventory_;
  std::optional<std::vector<GpuCard>> cards_;
  std::vector<GpuState> states_;
  std::vector<GpuFault> faults_;
  Seconds started_at_{};
  Seconds last_call_{};
  Seconds deadline_{};
  std::optional<Seconds> restart_at_;
  int failures_ = 0;
};

}  // namespace oomcast::collect
