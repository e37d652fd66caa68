#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collect/proc/procfs.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::collect {

/// One bound on a job's memory.
struct Bound {
  std::string source;  ///< In words, for the user.
  Bytes limit;
  Bytes headroom;  ///< What can still be taken, after all that can be reclaimed has been.
};

/// A process's memory cgroup, version 1 or 2, and the ancestors that are visible from here. It only reads.
class Cgroup {
 public:
  /// What the group and those below it hold that cannot be reclaimed.
  struct Charge {
    Bytes anonymous;  ///< With all that is in swap.
    Bytes shared;
  };

  static std::optional<Cgroup> of(const SystemFiles& files, int pid);

  /// The limits on this group and its ancestors, each with its own usage. `swap_free` is the machine's.
  [[nodiscard]] std::vector<Bound> bounds(Bytes swap_free) const;

  [[nodiscard]] std::optional<double> oom_kills() const;
  /// Empty once the group is gone. Version 1 leaves out the groups below it.
  [[nodiscard]] std::optional<double> own_oom_kills() const { return kills_in(folder()); }
  [[nodiscard]] std::optional<Bytes> shared_memory() const;
  [[nodiscard]] std::optional<Charge> charge() const;
  [[nodiscard]] std::vector<int> members() const;
  [[nodiscard]] const std::string& folder() const { return folders_.front(); }

 private:
  friend class CgroupHierarchy;

  Cgroup(SystemFiles files, bool is_v2, std::string mount, const std::string& below_mount);

  [[nodiscard]] std::optional<Bound> bound_v1(const std::string& folder, Bytes swap_free) const;
  [[nodiscard]] std::optional<Bound> bound_v2(const std::string& folder, Bytes swap_free) const;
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
  /// A group's path from the root. From a cgroup namespace, that is the host's root if its tree is mounted here too.
  struct Place {
    bool is_v2 = false;
    std::string path;

    friend bool operator==(const Place&, const Place&) = default;
  };

  explicit CgroupHierarchy(SystemFiles files);

  [[nodiscard]] std::optional<Place> place_of(int pid) const;

  /// Empty if it cannot be reached from here.
  [[nodiscard]] std::optional<Cgroup> group_at(const Place& place) const;

 private:
  struct Mount {
    bool is_v2 = false;
    std::string root;  ///< The group that is mounted, without a slash at its end.
    std::string folder;
  };

  void find_own_root(const Mount& host);

  SystemFiles files_;
  std::vector<Mount> mounts_;
  std::optional<Place> own_root_;  ///< That of our cgroup namespace, where the host's tree shows it.
};

/// The bound that a job will meet first: the machine, a cgroup, or Slurm's allocation where no cgroup holds the job to
/// it. Only then is `allocation_used` asked what the allocation's tasks hold. Empty if /proc/meminfo cannot be read.
std::optional<Bound> tightest_bound(const SystemFiles& files, const std::optional<Cgroup>& cgroup,
                                    const Environment& environment, const std::function<Bytes()>& allocation_used);

}  // namespace oomcast::collect
