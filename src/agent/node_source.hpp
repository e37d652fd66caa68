#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "agent/job_table.hpp"
#include "cluster/peers/job_identity.hpp"
#include "collect/cpu_budget.hpp"
#include "collect/gpu/gpu_collector.hpp"
#include "collect/gpu/gpu_driver.hpp"
#include "collect/node/group_sampler.hpp"
#include "collect/node/process_table.hpp"
#include "collect/proc/system_files.hpp"
#include "data/node_snapshot.hpp"
#include "run/settings.hpp"
#include "store/history_store.hpp"

namespace oomcast::agent {

/// The one connection to the driver that all of a node's jobs share.
class NodeGpus {
 public:
  /// Starts, stops or restarts the driver's helper process, as the settings require.
  void configure(const run::Settings& settings, Seconds interval);

  [[nodiscard]] int descriptor() const { return driver_ ? driver_->descriptor() : -1; }

  /// Reads what the helper has sent. Returns notices for the log.
  std::vector<std::string> receive();

  /// The latest state with all faults since the last call, if the driver has sent anything since then.
  std::optional<collect::GpuDriver::Poll> take_poll() { return std::exchange(poll_, std::nullopt); }

  /// The processes that the driver last listed.
  [[nodiscard]] const std::set<int>& pids() const { return pids_; }
  [[nodiscard]] std::size_t failures() const { return failures_; }

 private:
  collect::GpuDriver::Options options_;
  std::optional<collect::GpuDriver> driver_;
  std::optional<collect::GpuDriver::Poll> poll_;
  std::set<int> pids_;
  std::size_t failures_ = 0;
  std::optional<bool> logged_gpus_;  ///< Whether the log last said that GPUs are watched, or that they are not.
};

/// Names a node's jobs. It trusts only the kernel, the kubelet and slurmstepd, so a job cannot choose its own name.
class NodeNames {
 public:
  NodeNames(collect::SystemFiles files, std::shared_ptr<collect::GuardedReader> guard, std::string node)
      : files_(std::move(files)), guard_(std::move(guard)), node_(std::move(node)) {}

  /// Makes the next lookup read the kubelet's names again.
  void forget_pods() { pods_.reset(); }

  /// The result lacks the fields that come from the job's own command and environment.
  JobIdentity identity_of(const collect::ProcessGroup& group);

 private:
  void name_container(const collect::Placement& placement, JobIdentity& identity);
  std::string name_of_user(unsigned user);

  collect::SystemFiles files_;
  std::shared_ptr<collect::GuardedReader> guard_;
  std::string node_;
  std::optional<std::map<std::string, collect::PodName>> pods_;  ///< By the container's id.
};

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

  NodeSource(Options options, const run::Settings& settings);

  void configure(const run::Settings& settings) override;
  [[nodiscard]] Seconds interval() const override { return settings_.interval.value_or(5s); }
  [[nodiscard]] Seconds longest_round() const override { return 1min; }
  RoundResult round(JobTable& job_table) override;
  void receive() override;
  [[nodiscard]] int descriptor() const override { return gpus_.descriptor(); }
  void report(std::map<ErrorSource, std::size_t>& errors, AgentHealth& health) override;
  void finish(JobTable& job_table) override;

 private:
  using Groups = std::map<std::string, collect::ProcessGroup>;

  struct Job {
    std::string id;
    Seconds origin{};
    collect::GroupSampler sampler;
    cluster::RankSums ranks;
    std::optional<collect::GpuAttribution> gpus;
    collect::Environment slurm;                       ///< Slurm's variables, as the job has them.
    std::pair<std::uint64_t, std::string> described;  ///< Identifies the program whose command was last read.
    Seconds next_description{};
    Seconds next_save{};
    Seconds left_until{};  ///< Until then, an `oomcast run` does the alerting for this job.
    collect::ProcessKey oldest;
  };

  void remove_ended(const Groups& groups, Seconds now, JobTable& job_table, RoundResult& result);
  void add_new(const Groups& groups, Seconds now, JobTable& job_table);
  [[nodiscard]] bool is_job(const collect::ProcessGroup& group) const;
  [[nodiscard]] bool uses_gpu(const collect::ProcessGroup& group) const;
  void add(const std::string& key, const collect::ProcessGroup& group, Seconds now, JobTable& job_table);
  /// Reads the command and the environment of the largest process. Returns false if they cannot be read just now.
  bool describe(const collect::ProcessGroup& group, Job& job, TrackedJob& tracked);
  bool sample(const collect::ProcessGroup& group, const std::optional<collect::GpuDriver::Poll>& gpu_poll, Seconds now,
              Job& job, TrackedJob& tracked);
  void save(const Job& job, const TrackedJob& tracked);
  [[nodiscard]] std::string launch_id_of(collect::ProcessKey oldest) const;

  std::function<Seconds()> clock_;
  std::function<Moment()> wall_clock_;
  std::shared_ptr<collect::GuardedReader> guard_ = std::make_shared<collect::GuardedReader>();
  collect::SystemFiles files_;
  collect::SystemFiles round_files_;  ///< Reads each file only once in a round.
  collect::CgroupHierarchy cgroups_;
  collect::ProcessTable table_;
  collect::CpuBudget walk_budget_{collect::process_cpu_time};
  collect::KillClaims kill_claims_;
  std::string boot_id_;
  NodeNames names_;
  NodeGpus gpus_;
  std::optional<store::StateWriter> state_writer_;
  cluster::AgentSettings settings_;
  std::vector<alerts::Channel> channels_;

  std::map<std::string, Job> jobs_;   ///< By the name of their group.
  std::set<std::string> candidates_;  ///< The groups that were new in the last round.
  std::size_t skipped_ = 0;
  std::size_t rounds_ = 0;
  bool has_logged_disk_problem_ = false;
};

}  // namespace oomcast::agent
