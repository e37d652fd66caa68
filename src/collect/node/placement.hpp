#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace oomcast::collect {

/// The job that a cgroup belongs to, as its path tells.
struct Placement {
  enum class Runtime : std::uint8_t { slurm, kubernetes, container };

  Runtime runtime = Runtime::container;
  std::string path;  ///< Of the group that holds the whole job.
  std::string name;  ///< Slurm's id of the job, or the runtime's of the container.
  std::string pod_uid;
  bool is_users = false;  ///< It is where a user can make groups, and name them as they like.
};

/// The outermost match counts, since a job may be allowed to make groups below its own.
std::optional<Placement> placement_of(std::string_view cgroup_path);

/// 4242 for `slurmstepd: [4242.batch]`. Empty for any other title.
std::string slurm_job_in_title(std::string_view title);

struct PodName {
  std::string name_space;
  std::string pod;
  std::string container;
  std::string container_id;
};

/// For the name of one of the kubelet's links in /var/log/containers: `POD_NAMESPACE_CONTAINER-ID.log`.
std::optional<PodName> pod_in_log_name(std::string_view name);

}  // namespace oomcast::collect
