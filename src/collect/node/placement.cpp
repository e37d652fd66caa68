#include "collect/node/placement.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

constexpr std::size_t container_id_size = 64;
constexpr std::size_t pod_uid_size = 32;

bool is_hexadecimal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

/// `ID`, or `docker-ID.scope` and the like. conmon has a group beside each container that it looks after.
std::string_view container_in(std::string_view name) {
  const std::string_view bare = without_suffix(name, ".scope");
  const std::string_view id = bare.substr(bare.find_last_of("-:") + 1);
  return id.size() == container_id_size && is_hexadecimal(id) && !contains(name, "conmon") ? id : "";
}

/// `podUID`, or `kubepods-burstable-podUID.slice` with underscores in the uid.
std::string pod_in(std::string_view name) {
  const std::string_view bare = without_suffix(name, ".slice");
  const std::size_t start = bare.rfind("pod");
  if (start == std::string_view::npos || bare.size() - start < pod_uid_size) return {};
  return replaced(bare.substr(start + 3), "_", "-");
}

/// Version 1 has slurm/uid_N/job_N, and version 2 slurmstepd.scope/job_N, or from Slurm 26.05 an opaque name.
std::string_view slurm_job_in(std::string_view parent, std::string_view name) {
  const bool in_scope = parent.ends_with("slurmstepd.scope");
  if (name.starts_with("job_") && (in_scope || parent.starts_with("uid_"))) return name.substr(4);
  return in_scope && name != "system" && !contains(name, ".") ? name : "";
}

}  // namespace

std::optional<Placement> placement_of(std::string_view cgroup_path) {
  Placement found;
  std::string_view parent;
  bool in_kubernetes = false;
  for (const std::string_view name : words(cgroup_path, "/")) {
    found.path.append("/").append(name);
    found.is_users = found.is_users || name == "user.slice";
    in_kubernetes = in_kubernetes || (!found.is_users && contains(name, "kubepods"));
    if (const auto job = slurm_job_in(std::exchange(parent, name), name); !job.empty() && !found.is_users) {
      found.runtime = Placement::Runtime::slurm;
      found.name = job;
      return found;
    }
    if (in_kubernetes && found.pod_uid.empty()) found.pod_uid = pod_in(name);
    if (const std::string_view id = container_in(name); !id.empty()) {
      found.runtime = found.pod_uid.empty() ? Placement::Runtime::container : Placement::Runtime::kubernetes;
      found.name = id;
      return found;
    }
  }
  return std::nullopt;
}

std::string slurm_job_in_title(std::string_view title) {
  constexpr std::string_view start = "slurmstepd: [";
  if (!title.starts_with(start)) return {};
  const std::string_view id = title.substr(start.size(), title.find('.') - start.size());
  return to_number<std::uint32_t>(id) ? std::string(id) : "";
}

std::optional<PodName> pod_in_log_name(std::string_view name) {
  const std::string_view bare = without_suffix(name, ".log");
  const std::size_t dash = bare.rfind('-');
  const auto parts = words(bare.substr(0, dash), "_");
  const std::string_view id = bare.substr(dash + 1);
  if (parts.size() != 3 || container_in(id).empty()) return std::nullopt;
  return PodName{printable(parts[1]), printable(parts[0]), printable(parts[2]), std::string(id)};
}

}  // namespace oomcast::collect
