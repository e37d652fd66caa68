#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collect/cgroup.hpp"

namespace oomcast::collect {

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

}  // namespace oomcast::collect
