#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "collect/cgroup/cgroup.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// The job that a cgroup belongs to, according to the cgroup's path.
struct Placement {
  enum class Runtime : std::uint8_t { slurm, kubernetes, container };

  Runtime runtime = Runtime::container;
  std::string path;  ///< The path of the group that holds the whole job.
  std::string name;  ///< The id of the Slurm job or of the container.
  std::string pod_uid;
  bool is_user_made = false;  ///< It is under user.slice, where a user can make groups with any name.
};

/// Uses the outermost group that matches, since a job may be allowed to make groups below its own.
std::optional<Placement> placement_of(std::string_view cgroup_path);

/// 4242 for `slurmstepd: [4242.batch]`. Empty for any other title.
std::string slurm_job_in_title(std::string_view title);

struct PodName {
  std::string name_space;
  std::string pod;
  std::string container;
  std::string container_id;
};

/// Parses the name of one of the kubelet's links in /var/log/containers: `POD_NAMESPACE_CONTAINER-ID.log`.
std::optional<PodName> pod_in_log_name(std::string_view name);

/// Processes that belong together, and may be a job.
struct ProcessGroup {
  std::optional<Placement> placement;  ///< Empty unless it has a cgroup to itself.
  std::string slurm_job;               ///< The job's id, from the title of its slurmstepd.
  /// The first process, outside containers and Slurm. It may have ended.
  ProcessKey root;
  std::vector<Process> processes;                   ///< Oldest first, and never empty.
  std::size_t largest = 0;                          ///< The index of the largest process.
  std::optional<CgroupHierarchy::Location> cgroup;  ///< The cgroup of the largest process.
  Bytes anonymous;                                  ///< A plain sum, which is too high if workers are forked.
  Bytes under_oomcast;  ///< The part of `anonymous` that `oomcast run` or `watch` is watching.
};

/// Every process of a node, sorted into groups. The grouping relies only on facts that the kernel or root controls.
///
/// Outside containers and Slurm, a group is a tree of one user's processes. It begins below a shell, or below a session
/// host, which is a program that only starts others, such as sshd or tmux. A process stays in its tree when its parent
/// ends.
class ProcessTable {
 public:
  /// If `under` is given, only its descendants are included. `own` and its descendants are never included.
  ProcessTable(SystemFiles files, const CgroupHierarchy& cgroups, std::optional<ProcessKey> under, int own);

  /// Reads the processes again, and returns the groups. A group's name stays the same for as long as it exists.
  std::map<std::string, ProcessGroup> refresh();

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Entry {
    Process process;
    std::uint64_t inode = 0;             ///< The inode of its folder in /proc, which changes when the pid is reused.
    std::optional<ResidentSizes> sizes;  ///< As of the last time that `process` was read in full.
    unsigned refreshes = 0;
    bool is_included = false;
    bool is_current = false;
    bool has_changed = false;  ///< It has called exec, or changed its name.
    std::optional<CgroupHierarchy::Location> cgroup;
    std::optional<Placement> placement;
    std::string slurm_job;
    std::optional<ProcessKey> root;  ///< Empty if it belongs to no tree, like a session host.
    std::optional<int> watches;      ///< If it is an oomcast, the root of the tree that it watches.

    [[nodiscard]] std::string group_name() const;
  };

  void read_process(int pid, std::uint64_t inode);
  bool update_size_only(int pid, Entry& entry) const;
  void classify(Entry& entry);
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
