#include "agent/node_names.hpp"

#include <fmt/format.h>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "fleet/naming.hpp"
#include "monitor/outpost/identity.hpp"

namespace oomcast::agent {
namespace {

constexpr std::size_t short_id_size = 12;

}  // namespace

JobIdentity NodeNames::identity_of(const collect::ProcessGroup& group) {
  JobIdentity identity{.node = node_, .user = name_of_user(group.processes[group.largest].counters.user)};
  if (group.placement && group.placement->runtime != collect::Placement::Runtime::slurm) {
    name_container(*group.placement, identity);
  } else if (group.placement || !group.slurm_job.empty()) {
    identity.slurm_job =
        group.placement && group.slurm_job.empty() ? printable(group.placement->name) : group.slurm_job;
    identity.id = "slurm-" + identity.slurm_job;
  } else {
    identity.id = fmt::format("pid-{}-{}", group.root.pid, group.root.start_ticks);
  }
  identity.group = fleet::group_of(identity, {});
  return identity;
}

void NodeNames::name_container(const collect::Placement& placement, JobIdentity& identity) {
  identity.container = placement.name.substr(0, short_id_size);
  identity.id = "container-" + identity.container;
  // A user could name a group after someone else's container.
  if (placement.is_users) identity.id += "-" + Digest().add(placement.path).text();
  if (placement.runtime != collect::Placement::Runtime::kubernetes) return;

  if (!pods_) {
    pods_.emplace();
    for (const auto& entry : files_.list("/var/log/containers")) {
      if (auto name = collect::pod_in_log_name(entry.name)) pods_->emplace(name->container_id, *name);
    }
  }
  const auto found = pods_->find(placement.name);
  identity.pod = printable(placement.pod_uid);
  if (found == pods_->end()) return;
  identity.name_space = found->second.name_space;
  identity.pod = found->second.pod;
  identity.container = found->second.container;
  identity.id = fmt::format("{}/{}/{}", identity.name_space, identity.pod, identity.container);
}

std::string NodeNames::name_of_user(unsigned user) {
  return (*guard_)({"the directory"}, [user] { return monitor::user_name(user); }).value_or(std::to_string(user));
}

}  // namespace oomcast::agent
