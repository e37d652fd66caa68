#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collect/proc/procfs.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::collect {

/// One limit on a job's memory, and the room that is left under it.
struct HostLimit {
  std::string source;  ///< A description for the user, such as `cgroup /job`.
  Bytes limit;
  Bytes headroom;              ///< The memory that the job can still take, after the kernel has reclaimed all it can.
  std::string folder;          ///< The cgroup's, if the limit is a cgroup's.
  bool is_allocation = false;  ///< The limit is that of a Slurm job, which no cgroup enforces.
};

/// A process's memory cgroup, version 1 or 2, and the ancestors that are visible from here. It only reads.
class Cgroup {
 public:
  /// The memory of the group and its descendants that the kernel cannot reclaim.
  struct Charge {
    Bytes anonymous;  ///< Includes swap.
    Bytes shared;
  };

  static std::optional<Cgroup> of(const SystemFiles& files, int pid);

  /// The limits of this group and its ancestors, each compared with its own usage. `swap_free` is the machine's free
  /// swap.
  [[nodiscard]] std::vector<HostLimit> bounds(Bytes swap_free) const;

  /// The count of this group, or of its nearest ancestor that has one.
  [[nodiscard]] std::optional<double> oom_kills() const;
  /// The count of this group alone, or nothing once the group is removed. Version 1 does not count descendants.
  [[nodiscard]] std::optional<double> own_oom_kills() const { return kills_in(folder()); }
  [[nodiscard]] std::optional<Bytes> shared_memory() const;
  [[nodiscard]] std::optional<Charge> charge() const;
  [[nodiscard]] std::vector<int> members() const;
  [[nodiscard]] const std::string& folder() const { return folders_.front(); }

 private:
  friend class CgroupHierarchy;

  Cgroup(SystemFiles files, bool is_v2, std::string mount, const std::string& below_mount);

  [[nodiscard]] std::optional<HostLimit> limit_v1(const std::string& folder, Bytes swap_free) const;
  [[nodiscard]] std::optional<HostLimit> limit_v2(const std::string& folder, Bytes swap_free) const;
  [[nodiscard]] std::optional<Bytes> read_size(const std::string& folder, std::string_view name) const;
  [[nodiscard]] std::optional<double> kills_in(const std::string& folder) const;
  [[nodiscard]] std::string describe(const std::string& folder) const;

  SystemFiles files_;
  bool is_v2_;
  std::vector<std::string> folders_;  ///< The group's own first, the mount point last.
};

/// Where the memory cgroups are mounted, and which one a process is in.
class CgroupHierarchy {
 public:
  /// A group's path from the root. Inside a cgroup namespace, the root is the host's if the host's tree is mounted.
  struct Location {
    bool is_v2 = false;
    std::string path;

    friend bool operator==(const Location&, const Location&) = default;
  };

  explicit CgroupHierarchy(SystemFiles files);

  [[nodiscard]] std::optional<Location> location_of(int pid) const;

  /// Empty if the group is not under any mount that this process can see.
  [[nodiscard]] std::optional<Cgroup> group_at(const Location& location) const;

 private:
  struct Mount {
    bool is_v2 = false;
    std::string root;  ///< The group that is mounted, without a final slash.
    std::string folder;
  };

  void find_own_root(const Mount& host);

  SystemFiles files_;
  std::vector<Mount> mounts_;
  std::optional<Location> own_root_;  ///< The root of our cgroup namespace, as a path in the host's tree.
};

/// The limit that a job will reach first: the machine's memory, a cgroup, or Slurm's allocation if no cgroup enforces
/// it. `allocation_used` is called only in that last case, and returns the usage of all the allocation's tasks. Empty
/// if /proc/meminfo cannot be read.
std::optional<HostLimit> tightest_limit(const SystemFiles& files, const std::optional<Cgroup>& cgroup,
                                        const Environment& environment, const std::function<Bytes()>& allocation_used);

}  // namespace oomcast::collect
