#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agent/archivist.hpp"
#include "agent/node_gpus.hpp"
#include "agent/node_names.hpp"
#include "agent/source.hpp"
#include "collect/clocks.hpp"
#include "collect/gpu/gpu_attribution.hpp"
#include "collect/node/group_sampler.hpp"
#include "monitor/outpost/identity.hpp"

namespace oomcast::agent {

/// Finds and samples the jobs of this node. It only reads, and only what the kernel and the kubelet write: it opens no
/// path that a job gives, and has no socket that a job reports to.
class NodeSource final : public JobSource {
 public:
  struct Options {
    collect::SystemFiles files;
    std::optional<collect::ProcessKey> under;
    std::function<Seconds()> clock = collect::time_since_boot;
    std::function<Moment()> wall_clock = std::chrono::system_clock::now;
  };

  NodeSource(Options options, const monitor::Settings& settings);

  void configure(const monitor::Settings& settings) override;
  [[nodiscard]] Seconds interval() const override { return settings_.interval.value_or(5s); }
  [[nodiscard]] Seconds longest_round() const override { return 1min; }
  Outcome round(Roster& roster) override;
  void attend() override;
  [[nodiscard]] int descriptor() const override { return gpus_.descriptor(); }
  void report(std::map<Part, std::size_t>& errors, AgentHealth& health) override;
  void finish(Roster& roster) override;

 private:
  using Groups = std::map<std::string, collect::ProcessGroup>;

  struct Job {
    std::string id;
    Seconds origin{};
    collect::GroupSampler sampler;
    monitor::RankSums ranks;
    std::optional<collect::GpuAttribution> gpus;
    collect::Environment slurm;                       ///< Slurm's variables, as the job has them.
    std::pair<std::uint64_t, std::string> described;  ///< What marks the last exec of the largest process.
    Seconds next_description{};
    Seconds next_save{};
    Seconds left_until{};  ///< To `oomcast run`.
    collect::ProcessKey eldest;
  };

  void dismiss_ended(const Groups& groups, Seconds now, Roster& roster, Outcome& outcome);
  void admit_new(const Groups& groups, Seconds now, Roster& roster);
  [[nodiscard]] bool is_job(const collect::ProcessGroup& group) const;
  [[nodiscard]] bool uses_gpu(const collect::ProcessGroup& group) const;
  void admit(const std::string& key, const collect::ProcessGroup& group, Seconds now, Roster& roster);
  /// False if the command cannot be read just now.
  bool describe(const collect::ProcessGroup& group, Job& job, TrackedJob& tracked);
  bool sample(const collect::ProcessGroup& group, const std::optional<collect::GpuDriver::Round>& heard, Seconds now,
              Job& job, TrackedJob& tracked);
  void save(const Job& job, const TrackedJob& tracked);
  [[nodiscard]] std::string incarnation_of(collect::ProcessKey eldest) const;

  std::function<Seconds()> clock_;
  std::function<Moment()> wall_clock_;
  std::shared_ptr<collect::GuardedReader> guard_ = std::make_shared<collect::GuardedReader>();
  collect::SystemFiles files_;
  collect::SystemFiles round_files_;  ///< Each is read once in a round.
  collect::CgroupHierarchy cgroups_;
  collect::ProcessTable table_;
  collect::CpuBudget walk_budget_{collect::process_cpu_time};
  collect::KillClaims kill_claims_;
  std::string boot_id_;
  NodeNames names_;
  NodeGpus gpus_;
  std::optional<Archivist> archivist_;
  monitor::AgentSettings settings_;
  std::vector<notify::Channel> channels_;

  std::map<std::string, Job> jobs_;  ///< By the name of their group.
  std::set<std::string> candidates_;
  std::size_t skipped_ = 0;
  std::size_t rounds_ = 0;
};

}  // namespace oomcast::agent
