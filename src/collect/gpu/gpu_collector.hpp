#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "base/units.hpp"
#include "collect/gpu/gpu_driver.hpp"
#include "collect/proc/process_tree.hpp"
#include "collect/proc/procfs.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// A GPU or MIG instance, as the driver last described it.
struct GpuCard {
  GpuId id;
  std::string uuid;
  std::string model;
  std::optional<Bytes> free;
  std::map<int, Bytes> held;        ///< The memory of each of the job's processes that the driver lists.
  std::optional<Bytes> used;        ///< By all processes, including those of other jobs.
  std::optional<Bytes> others;      ///< By other jobs. Empty unless the driver says how much of `used` is this job's.
  std::map<int, Bytes> neighbours;  ///< The memory of each process of other jobs that the driver lists.
};

GpuId id_of(const GpuState& state);

/// Turns NVML's figures into the job's series and events. It does no I/O.
///
/// `gpuN` is the sum of the job's processes on that GPU, and `gpuN/PID` is one of them. Other jobs only lower the
/// limit. If the driver's pids cannot be matched with ours, `gpuN` is the whole device instead.
class GpuAttribution {
 public:
  struct Options {
    std::optional<std::string> visible_devices;  ///< The job's `CUDA_VISIBLE_DEVICES`.
    bool job_is_new = true;                      ///< It held nothing on the GPUs when watching began.
    bool in_pid_namespace = false;
  };

  struct Input {
    Seconds time{};
    std::span<const GpuState> states;
    std::span<const GpuFault> faults;
    std::set<int> job_pids;
    std::function<bool(int)> pid_exists;
    std::function<std::optional<Bytes>()> host_available;
  };

  explicit GpuAttribution(Options options) : options_(std::move(options)) {}

  void observe(const Input& input, Tick& tick);

  /// The GPUs among `states` that the job may use.
  [[nodiscard]] std::vector<const GpuState*> visible(std::span<const GpuState> states) const;

 private:
  struct Gpu {
    std::optional<Bytes> first_used;
    std::set<SeriesId> parts;
    int unmatched_polls = 0;
    bool in_use = false;
    bool whole_device = false;
    bool lost = false;
  };

  void observe_gpu(const Input& input, const GpuState& state, bool is_visible, Tick& tick);
  bool needs_fallback(const Input& input, const GpuState& state, Gpu& gpu) const;
  void report_faults(const Input& input, Tick& tick);

  Options options_;
  std::map<GpuId, Gpu> gpus_;
  std::set<unsigned> cards_in_use_;
  std::set<unsigned> cards_visible_;
  std::map<std::tuple<unsigned, EventKind, std::uint64_t>, Seconds> reported_;
  bool pids_match_ = false;
};

/// The input for the job that has these processes. `poll` and `files` must outlive the result.
GpuAttribution::Input attribution_input(const GpuDriver::Poll& poll, std::span<const Process> processes,
                                        const SystemFiles& files);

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

  /// Processes what the helper has sent since the last call. Call it at least once a second.
  Tick collect(Seconds now, const ProcessTree& tree);

  /// Empty until the driver has answered.
  [[nodiscard]] const std::optional<Inventory>& inventory() const { return inventory_; }

  /// Every GPU, if a poll has ended since the last call.
  std::optional<std::vector<GpuCard>> take_cards() { return std::exchange(cards_, std::nullopt); }

 private:
  void observe_poll(const GpuDriver::Poll& poll, const ProcessTree& tree, Tick& tick);

  SystemFiles files_;
  GpuAttribution attribution_;
  GpuDriver driver_;
  std::optional<Inventory> inventory_;
  std::optional<std::vector<GpuCard>> cards_;
};

}  // namespace oomcast::collect
