#include "collect/shared_memory.hpp"

#include <unistd.h>

#include <algorithm>

namespace oomcast::collect {
namespace {

Activity since(const Activity& before, const Activity& now) {
  return {now.written - before.written, now.touched - before.touched};
}

}  // namespace

SharedMemory::SharedMemory(SystemFiles files, const std::optional<Cgroup>& cgroup, bool job_is_new)
    : files_(std::move(files)), ledger_(list_shm(files_)) {
  if (!job_is_new) return;
  job_totals_ = Activity();
  if (cgroup) cgroup_before_ = cgroup->shared_memory().value_or(Bytes());
}

SharedMemory::Usage SharedMemory::update(const ProcessTree& tree, Bytes mapped, const Cgroup* own_cgroup,
                                         CpuBudget& budget) {
  const auto space = read_shm_space(files_);
  const Bytes dev_shm = space ? space->used : largest_size;
  Usage usage{.dev_shm_free = space ? std::optional(space->free) : std::nullopt};

  if (const auto charged = own_cgroup != nullptr ? own_cgroup->shared_memory() : std::nullopt) {
    cgroup_before_ = std::min(cgroup_before_, *charged);
    usage.all = *charged - cgroup_before_;
    usage.in_dev_shm = std::min(usage.all, dev_shm);
    return usage;
  }

  const Bytes machine = size_field(files_.read("/proc/meminfo").value_or(""), "Shmem").value_or(Bytes());
  const bool changed = machine != machine_at_scan_ || dev_shm != dev_shm_at_scan_ || mapped != mapped_at_scan_;
  if (changed && !tree.processes().empty() && budget.spend([&] { scan(tree); })) {
    machine_at_scan_ = machine;
    dev_shm_at_scan_ = dev_shm;
    mapped_at_scan_ = mapped;
  }
  usage.in_dev_shm = std::min(account_.in_dev_shm, dev_shm);
  usage.all = usage.in_dev_shm + account_.in_memfds + at_least_zero(mapped - account_.held);
  return usage;
}

void SharedMemory::scan(const ProcessTree& tree) {
  ShmLedger::Evidence evidence{.files = list_shm(files_),
                               .user = tree.processes().front().counters.user,
                               .others = [&] { return others_activity(tree); }};
  // A child's counters go to its parent when it is waited for, so the sum outlives the workers.
  Activity totals;
  for (const Process& process : tree.processes()) {
    add_holdings(files_, process.stat.key.pid, evidence.holdings);
    const Activity activity = totals_of(process.stat);
    totals = {totals.written + activity.written, totals.touched + activity.touched};
  }
  evidence.job = since(job_totals_.value_or(totals), totals);
  job_totals_ = totals;
  account_ = ledger_.update(evidence);
}

std::optional<std::vector<Activity>> SharedMemory::others_activity(const ProcessTree& tree) {
  const unsigned user = tree.processes().front().counters.user;
  std::map<ProcessKey, Activity> totals;
  std::vector<Activity> activities;
  for (const int pid : tree.outsiders()) {
    const auto counters = read_counters(files_, pid);
    const auto stat = counters && counters->user == user ? read_stat(files_, pid) : std::nullopt;
    if (!stat) continue;
    totals[stat->key] = totals_of(*stat);
    activities.push_back(since(others_totals_[stat->key], totals[stat->key]));
  }
  others_totals_ = std::move(totals);
  return std::exchange(others_known_, true) ? std::optional(std::move(activities)) : std::nullopt;
}

Activity SharedMemory::totals_of(const ProcessStat& stat) const {
  return {.written = read_memory_writes(files_, stat.key.pid).value_or(Bytes()),
          .touched = bytes(::getpagesize()) * static_cast<double>(stat.minor_faults)};
}

}  // namespace oomcast::collect
