#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/node/placement.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Processes that belong together, and may be a job.
struct ProcessGroup {
  std::optional<Placement> placement;            ///< Empty unless it has a cgroup to itself.
  std::string slurm_job;                         ///< By the word of slurmstepd.
  ProcessKey root;                               ///< Of a plain tree. It may have ended.
  std::vector<Process> processes;                ///< Oldest first, and never empty.
  std::size_t largest = 0;                       ///< Its place among them.
  std::optional<CgroupHierarchy::Place> cgroup;  ///< That of the largest.
  Bytes anonymous;                               ///< Summed, so too high where workers are forked.
  Bytes under_oomcast;                           ///< The part of it that an `oomcast run` or `watch` looks after.
};

/// Every process of a node, sorted into groups. Only the kernel and root have a say in whose a process is.
///
/// Outside containers and Slurm, a group is a tree of one user's processes that begins below a shell, or below a
/// program that only starts others, such as sshd or tmux. A process stays in its tree when its parent ends.
class ProcessTable {
 public:
  /// `under` is the process whose descendants alone count, if any. `own` and its descendants never do.
  ProcessTable(SystemFiles files, const CgroupHierarchy& cgroups, std::optional<ProcessKey> under, int own);

  /// By a name that is the same for as long as the group lasts.
  std::map<std::string, ProcessGroup> refresh();

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Entry {
    Process process;
    std::uint64_t inode = 0;             ///< Of its folder in /proc, which changes when the pid is reused.
    std::optional<ResidentSizes> sizes;  ///< When `process` was last read in full.
    unsigned looks = 0;
    bool counts = false;
    bool is_current = false;
    bool has_changed = false;  ///< It has called exec, or taken another name.
    std::optional<CgroupHierarchy::Place> cgroup;
    std::optional<Placement> placement;
    std::string slurm_job;
    std::optional<ProcessKey> root;  ///< Empty if it stands alone, as one that only starts others does.
    std::optional<int> watches;      ///< The root of the tree that it watches, if it is an oomcast.

    [[nodiscard]] std::string group_name() const;
  };

  void look_at(int pid, std::uint64_t inode);
  bool job_row_of(int pid, Entry& entry) const;
  void place(Entry& entry);
  void find_root(Entry& entry, const Entry* parent) const;
  [[nodiscard]] std::optional<int> watched_by(const Entry& entry) const;
  [[nodiscard]] const Entry* parent_of(const Entry& entry) const;
  [[nodiscard]] std::map<std::string, ProcessGroup> group(const std::vector<Entry*>& by_age) const;

  SystemFiles files_;
  const CgroupHierarchy* cgroups_;
  std::optional<ProcessKey> under_;
  int own_;
  std::map<int, Entry> entries_;
  bool is_swapping_ = false;
  std::size_t size_ = 0;
};

}  // namespace oomcast::collect
