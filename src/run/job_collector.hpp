#pragma once

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/decisions.hpp"
#include "collect/gpu/framework_series.hpp"
#include "collect/gpu/gpu_collector.hpp"
#include "collect/gpu/wasted_memory.hpp"
#include "collect/hook/hook_collector.hpp"
#include "collect/host_collector.hpp"
#include "collect/local_socket.hpp"
#include "collect/probe/evidence_collector.hpp"
#include "collect/symbols/symbols.hpp"
#include "data/tick.hpp"
#include "run/job_secrets.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// A job that is about to be watched.
struct LiveJob {
  collect::TreeRoot root;
  collect::Environment environment;
  std::vector<std::string> command;
  std::vector<std::string> notices;
  Seconds age{};  ///< For how long it has been running.
};

/// Runs all the collectors of one live job, and joins what they find into ticks whose secrets are masked.
class JobCollector {
 public:
  /// The job has no probe, or no hooks, if that listener has no socket. Times are counted from `origin`.
  JobCollector(const Settings& settings, const LiveJob& job, collect::LocalListener probes,
               collect::LocalListener hooks, std::chrono::steady_clock::time_point origin);

  /// The descriptors of the probes, the hooks and the GPU driver, to wait on. One that is not in use is negative.
  [[nodiscard]] std::array<int, 3> descriptors();

  void admit_probes();

  /// Returns true if what the hooks have sent calls for a sample now.
  bool receive_hooks(Seconds now) { return hooks_ && hooks_->receive(now); }

  Tick sample(Seconds now);

  /// What the driver has said since the last call, if anything. That should be no more than a second ago.
  std::optional<Tick> collect_gpus(Seconds now, int main_pid);

  /// What is left to learn when the job has ended, or the watching has. It is no sample.
  Tick finish(Seconds now, JobEnd end);

  /// Has the probes gather what is asked of them.
  void forward(const analyzer::Requests& requests);

  /// Looks up the symbols and the ranks that are asked for.
  Tick answer(Seconds now, const analyzer::Requests& requests);

  /// Whether any hook is connected, and so wants to hear the forecast.
  [[nodiscard]] bool has_hooks() const { return hooks_ && !hooks_->is_idle(); }

  /// `incident` is the id of the incident for which the job's loop should save, or 0.
  void answer_hooks(const Resource* most_at_risk, std::int64_t incident, const std::set<int>& traced_pids);

  [[nodiscard]] const Masker& masker() { return secrets_.masker(); }
  [[nodiscard]] const collect::HostCollector& host() const { return host_; }
  [[nodiscard]] const std::vector<collect::Process>& processes() const { return host_.tree().processes(); }
  [[nodiscard]] const HookStates& hook_states() const { return hooks_ ? hooks_->states() : no_hooks_; }
  [[nodiscard]] std::string final_output(Seconds now) const { return hooks_ ? hooks_->final_output(now) : ""; }

  /// Empty until the driver has answered.
  [[nodiscard]] std::optional<collect::GpuCollector::Inventory> gpu_inventory() const;

 private:
  void add_hook_reports(Tick& tick);
  void add_hook_news(const HookReport& report, Tick& tick);
  void add_step_and_phase(Tick& tick) const;
  void add_evidence(Tick& tick);
  [[nodiscard]] GpuFailure failure_in(const HookReport& report, FrameworkOom oom) const;
  [[nodiscard]] std::vector<Event> gpu_memory_left_behind(Seconds now) const;

  JobSecrets secrets_;
  collect::HostCollector host_;
  collect::EvidenceCollector evidence_;
  Seconds last_sample_{};
  Seconds sample_gap_{};
  std::vector<std::string> notices_;  ///< For the next sample.

  collect::Symbols symbols_;
  std::map<std::string, std::string> real_modules_;  ///< By their masked paths, where masking has changed them.

  std::optional<collect::GpuCollector> gpus_;
  collect::FrameworkSeries frameworks_;
  collect::WastedGpuMemory wasted_memory_;

  std::optional<collect::HookCollector> hooks_;
  HookStates no_hooks_;
  std::set<std::string> hook_notices_;  ///< Those that have been passed on.
  bool has_stopped_ = false;
  std::pair<Level, std::int64_t> last_status_;
};

}  // namespace oomcast::run
