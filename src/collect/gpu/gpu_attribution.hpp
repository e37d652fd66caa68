#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/units.hpp"
#include "collect/gpu/gpu_driver.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// A GPU or MIG instance, as the driver last described it.
struct GpuCard {
  GpuId id;
  std::string uuid;
  std::string model;
  std::optional<Bytes> free;
  std::map<int, Bytes> held;  ///< By each of the job's processes that the driver lists.
  std::optional<Bytes> used;  ///< By all processes, the job's or not.
};

GpuId id_of(const GpuState& state);

/// Turns what NVML says of the GPUs into the job's series and events. It does no I/O.
///
/// `gpuN` is the sum of the job's processes on that GPU, and `gpuN/PID` each of them. Neighbours only take headroom.
/// Where the driver's pids cannot be matched with ours, `gpuN` is the whole device instead.
class GpuAttribution {
 public:
  struct Options {
    std::optional<std::string> visible_devices;  ///< The job's `CUDA_VISIBLE_DEVICES`.
    bool job_is_new = true;                      ///< It held nothing on the GPUs when watching began.
    bool in_pid_namespace = false;
  };

  struct Round {
    Seconds time{};
    std::span<const GpuState> states;
    std::span<const GpuFault> faults;
    std::set<int> job_pids;
    std::function<bool(int)> pid_exists;
    std::function<std::optional<Bytes>()> host_available;
  };

  explicit GpuAttribution(Options options) : options_(std::move(options)) {}

  void observe(const Round& round, Observation& observation);

  /// The GPUs among `states` that the job may use.
  [[nodiscard]] std::vector<const GpuState*> visible(std::span<const GpuState> states) const;

 private:
  struct Gpu {
    std::optional<Bytes> first_used;
    std::set<SeriesId> parts;
    int unmatched_rounds = 0;
    bool in_use = false;
    bool whole_device = false;
    bool lost = false;
  };

  void observe_gpu(const Round& round, const GpuState& state, bool is_visible, Observation& observation);
  bool needs_fallback(const Round& round, const GpuState& state, Gpu& gpu) const;
  void report_faults(const Round& round, Observation& observation);

  Options options_;
  std::map<GpuId, Gpu> gpus_;
  std::set<unsigned> cards_in_use_;
  std::set<unsigned> cards_visible_;
  std::map<std::tuple<unsigned, EventKind, std::uint64_t>, Seconds> reported_;
  bool pids_match_ = false;
};

/// What the driver has said, for the job that has these processes. `heard` and `files` must outlive it.
GpuAttribution::Round round_for(const GpuDriver::Round& heard, std::span<const Process> processes,
                                const SystemFiles& files);

}  // namespace oomcast::collect
