#pragma once

#include <optional>
#include <span>

#include "collect/gpu/gpu_collector.hpp"
#include "collect/gpu/wasted_memory.hpp"
#include "diagnose/gpu/gpu_oom_judge.hpp"

namespace oomcast::run {

/// A job's GPUs, from the driver and from the job's frameworks. Either may be missing.
class JobGpus {
 public:
  JobGpus(const collect::SystemFiles& files, const collect::GpuCollector::Options& options) : driver_(files, options) {}

  [[nodiscard]] const collect::GpuCollector& driver() const { return driver_; }

  /// What the driver has said since the last call, which should be no more than a second ago.
  Observation collect(Seconds now, const collect::ProcessTree& tree, int main_pid, const HookStates& states);

  /// Adds what the frameworks say to a sample.
  void add_frameworks(std::span<const HookReport> reports, const HookStates& states, std::span<const Leak> leaks,
                      Observation& observation);

  /// The events of the failed allocations whose outcome only the job's end has shown. See `GpuOomJudge::finish`.
  std::vector<Event> last_ooms(bool may_be_fatal, std::span<const Leak> leaks) {
    return ooms_.finish(may_be_fatal, leaks);
  }

  /// The processes that still hold GPU memory after the job's end. It gives them a moment to follow their parent.
  [[nodiscard]] std::vector<Event> left_at_exit(Seconds now, const collect::ProcessTree& tree) const;

 private:
  [[nodiscard]] diagnose::GpuOomJudge::Failure failure_in(const HookReport& report, FrameworkOom oom) const;

  collect::GpuCollector driver_;
  collect::FrameworkSeries frameworks_;
  collect::WastedGpuMemory wasted_memory_;
  diagnose::GpuOomJudge ooms_;
};

}  // namespace oomcast::run
