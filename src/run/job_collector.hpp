// Everything that is measured about one live job, as ticks without secrets.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "alerts/channel.hpp"
#include "analyzer/decisions.hpp"
#include "base/masker/masker.hpp"
#include "collect/gpu/framework_series.hpp"
#include "collect/gpu/gpu_collector.hpp"
#include "collect/gpu/wasted_memory.hpp"
#include "collect/hook/hook_collector.hpp"
#include "collect/host_collector.hpp"
#include "collect/local_socket.hpp"
#include "collect/neighbour_finder.hpp"
#include "collect/probe/evidence_collector.hpp"
#include "collect/proc/procfs.hpp"
#include "collect/symbols/symbols.hpp"
#include "data/tick.hpp"
#include "run/settings.hpp"

namespace oomcast::run {

/// Keeps a job's masker up to date with the secrets that its processes were started with.
class JobSecrets {
 public:
  JobSecrets(std::span<const std::string> command, const collect::Environment& environment,
             std::span<const alerts::Channel> channels);

  [[nodiscard]] Masker& masker() { return masker_; }

  /// Call this with each sample. It reads the command and the environment of every new program, since a launch script
  /// may have set more secrets.
  void observe(const std::vector<collect::Process>& processes);

  /// Replaces the hash of each container's path with a serial number. The hash is of the unmasked path, so a weak
  /// password in a dict key could be worked out from a recording that held it.
  void hide_path_hashes(std::span<Container> census);

 private:
  void add_new_variables(std::string_view environment);

  Masker masker_;
  std::unordered_set<std::size_t> variables_;  ///< A hash of each `NAME=value` that the masker has been given.
  std::vector<std::uint64_t> programs_;        ///< The sorted `stack_start` of each running program that has been read.
  std::unordered_map<std::size_t, std::size_t> path_numbers_;
  std::size_t paths_numbered_ = 0;
};

/// A job that is about to be watched.
struct LiveJob {
  collect::TreeRoot root;
  collect::Environment environment;
  std::vector<std::string> command;
  std::vector<std::string> notices;
  Seconds age{};  ///< How long the job has been running.
};

/// Runs all the collectors of one live job, and joins what they find into ticks whose secrets are masked.
class JobCollector {
 public:
  /// The job has no probe, or no hooks, if that listener has no socket. Times are counted from `origin`.
  JobCollector(const Settings& settings, const LiveJob& job, collect::LocalListener probes,
               collect::LocalListener hooks, std::chrono::steady_clock::time_point origin);

  /// The descriptors of the probes, the hooks and the GPU driver, to wait on. An unused one is negative.
  [[nodiscard]] std::array<int, 3> descriptors();

  void admit_probes();

  /// Returns true if a hook has asked for a sample now.
  bool receive_hooks(Seconds now) { return hooks_ && hooks_->receive(now); }

  Tick sample(Seconds now);

  /// The driver's readings since the last call, if there are any. Call this at least once a second.
  std::optional<Tick> collect_gpus(Seconds now, int main_pid);

  /// The last tick, when the job or the watching has ended. It has the last events, but no readings.
  Tick finish(Seconds now, JobEnd end);

  /// Passes the requests for more evidence on to the probes.
  void forward(const analyzer::Requests& requests);

  /// Looks up the symbols, the ranks and the neighbours that are asked for.
  Tick answer(Seconds now, const analyzer::Requests& requests);

  /// Whether any hook is connected, and so needs the forecast.
  [[nodiscard]] bool has_hooks() const { return hooks_ && !hooks_->is_idle(); }

  /// Sends the forecast to the hooks. `incident` is the id of the incident for which the job's loop should save, or 0.
  void update_hooks(const Resource* worst, std::int64_t incident, const std::set<int>& traced_pids);

  [[nodiscard]] const Masker& masker() { return secrets_.masker(); }
  [[nodiscard]] const std::vector<collect::Process>& processes() const { return host_.tree().processes(); }
  [[nodiscard]] const HookStates& hook_states() const { return hooks_ ? hooks_->states() : no_hooks_; }
  [[nodiscard]] std::string final_output(Seconds now) const { return hooks_ ? hooks_->final_output(now) : ""; }

  /// Empty until the driver has answered.
  [[nodiscard]] std::optional<collect::GpuCollector::Inventory> gpu_inventory() const;

 private:
  void add_hook_reports(Tick& tick);
  void add_hook_messages(const HookReport& report, Tick& tick);
  void add_step_and_phase(Tick& tick) const;
  void add_evidence(Tick& tick);
  void add_neighbour(const NeighbourSearch& search, Tick& tick);
  [[nodiscard]] GpuFailure failure_in(const HookReport& report, FrameworkOom oom) const;
  [[nodiscard]] std::vector<Event> gpu_memory_left_behind(Seconds now) const;

  JobSecrets secrets_;
  collect::HostCollector host_;
  collect::EvidenceCollector evidence_;
  Seconds last_sample_{};
  Seconds sample_gap_{};
  bool wants_blocks_ = false;         ///< The next sample should measure how full the job's large blocks are.
  std::vector<std::string> notices_;  ///< For the next sample.

  std::map<SeriesId, collect::NeighbourFinder> neighbour_finders_;
  collect::Symbols symbols_;
  std::map<std::string, std::string> real_modules_;  ///< The real path of each module that masking has changed.

  std::optional<collect::GpuCollector> gpus_;
  collect::FrameworkSeries frameworks_;
  collect::WastedGpuMemory wasted_memory_;

  std::optional<collect::HookCollector> hooks_;
  HookStates no_hooks_;
  std::set<std::string> hook_notices_;  ///< The notices that have been passed on.
  bool has_stopped_ = false;
  std::pair<Level, std::int64_t> last_status_;
};

}  // namespace oomcast::run
