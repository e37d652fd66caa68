#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/names.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Where to look for a job's processes.
struct TreeRoot {
  int pid = 0;

  /// The root is the oomcast that started the job, and is not part of the job itself.
  bool is_launcher = false;

  /// Text that is in the initial environment of the job's processes, and of no others. It identifies the job's orphans.
  /// If it is empty, they are identified by their process group.
  std::string mark;

  /// The children of the root that belong to oomcast.
  std::vector<int> excluded;
};

/// The processes of one job. A process stays a member when its parent ends and another process adopts it.
class ProcessTree {
 public:
  ProcessTree(SystemFiles files, TreeRoot root);

  /// Looks for new members, and reads every member's counters.
  void refresh();

  /// The living members, oldest first.
  [[nodiscard]] const std::vector<Process>& processes() const { return processes_; }

  /// The processes that belong neither to the job nor to oomcast.
  [[nodiscard]] std::vector<int> outsiders() const;

 private:
  enum class Membership : std::uint8_t { member, outsider, oomcast };

  struct KnownProcess {
    Membership membership = Membership::outsider;
    std::uint64_t inode = 0;  ///< The inode of its folder in /proc, which changes when the pid is reused.
    std::uint64_t start_ticks = 0;
  };

  void scan();
  [[nodiscard]] Membership membership_of(const ProcessStat& stat) const;
  [[nodiscard]] bool has_mark(const ProcessStat& stat) const;
  [[nodiscard]] bool is_orphan_of_group(const ProcessStat& stat) const;

  SystemFiles files_;
  TreeRoot root_;
  std::uint64_t root_start_ = 0;
  std::unordered_map<int, KnownProcess> known_;
  std::vector<Process> processes_;
  std::string newest_pid_;
  bool is_first_scan_ = true;
  bool scan_again_ = false;
};

// Finding the processes that do a job's training, and so can save a checkpoint.

/// The variables of torchrun and DeepSpeed, Open MPI, MPICH, Lightning and Slurm. Launchers can be nested, and the
/// inner one comes first in this list.
inline constexpr std::array rank_variables =
    name_list("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK", "SLURM_PROCID");

/// The process's rank in the whole job, as its launcher has set it.
std::optional<int> read_rank(const SystemFiles& files, int pid);

/// Whether the process is in a Slurm job, and has loaded PyTorch from an environment that also has Lightning.
bool may_be_lightning_under_slurm(const SystemFiles& files, int pid);

/// The processes that should get `signal` to save a checkpoint. These are the processes in `stepping` with their
/// siblings, and the ranks, which are recognised by their environment. If there are none, it is `main_pid`.
///
/// A shell or a wrapper such as `timeout` is replaced by its children, unless it is a shell with a trap for `signal`.
/// Launchers are left out because they may stop on the signal, and data workers because they inherit the handler.
std::vector<ProcessStat> main_processes(const SystemFiles& files, const std::vector<Process>& processes, int main_pid,
                                        const std::set<int>& stepping, int signal);

}  // namespace oomcast::collect
