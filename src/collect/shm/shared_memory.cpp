#include "collect/shm/shared_memory.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {
namespace {

constexpr std::string_view shm_prefix = "/dev/shm/";
constexpr std::string_view unlinked_suffix = " (deleted)";

/// Bounds the time and memory that a neighbour's files can cost.
constexpr std::size_t most_entries = 200'000;

Bytes occupied(const struct stat& status) { return bytes(status.st_blocks) * 512; }

void add_descriptors(const SystemFiles& files, int pid, Holdings& holdings) {
  for (const auto& entry : files.list(proc_path(pid, "fd"))) {
    const std::string link = proc_path(pid, "fd/" + entry.name);
    const std::string target = files.read_link(link).value_or("");
    const bool is_memfd = target.starts_with("/memfd:");
    // The name comes first, since `stat` on a file of a dead NFS server never returns.
    struct stat status{};
    if ((!is_memfd && !target.starts_with(shm_prefix)) || ::stat(files.path(link).c_str(), &status) != 0) continue;
    if (is_memfd) {
      holdings.memfds[status.st_ino] = occupied(status);
    } else {
      holdings.files[status.st_ino] = {occupied(status), status.st_nlink == 0};
    }
  }
}

void add_mappings(const SystemFiles& files, int pid, Holdings& holdings) {
  const std::string text = files.read(proc_path(pid, "maps")).value_or("");
  for (std::size_t at = text.find(" /dev/shm/"); at != std::string::npos; at = text.find(" /dev/shm/", at + 1)) {
    const std::size_t start = text.rfind('\n', at) + 1;
    const MapEntry entry = parse_map_entry(std::string_view(text).substr(start, text.find('\n', at) - start));
    if (entry.inode == 0) continue;
    holdings.files.try_emplace(
        entry.inode, HeldFile{bytes(entry.offset + entry.end - entry.first), entry.name.ends_with(unlinked_suffix)});
  }
}

}  // namespace

std::optional<ShmSpace> read_shm_space(const SystemFiles& files) {
  struct statvfs space{};
  // A tmpfs without a size has no blocks, and keeps no count.
  if (::statvfs(files.path(shm_prefix).c_str(), &space) != 0 || space.f_blocks == 0) return std::nullopt;
  const Bytes block = bytes(space.f_frsize);
  return ShmSpace{block * static_cast<double>(space.f_blocks - space.f_bfree),
                  block * static_cast<double>(space.f_bavail)};
}

ShmFiles list_shm(const SystemFiles& files) {
  ShmFiles found;
  std::vector<std::string> folders{std::string(shm_prefix)};
  for (std::size_t seen = 0; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    for (const auto& entry : files.list(folder)) {
      if (++seen > most_entries) return found;
      struct stat status{};
      if (::lstat(files.path(folder + entry.name).c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode)) folders.push_back(folder + entry.name + "/");
      if (S_ISREG(status.st_mode)) found[status.st_ino] = {occupied(status), status.st_uid};
    }
  }
  return found;
}

void add_holdings(const SystemFiles& files, int pid, Holdings& holdings) {
  add_descriptors(files, pid, holdings);
  add_mappings(files, pid, holdings);
}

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
  ShmLedger::Survey evidence{.files = list_shm(files_), .user = tree.processes().front().counters.user, .others = [&] {
                               return others_activity(tree);
                             }};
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
