#include "collect/shm/shared_memory.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace oomcast::collect {
namespace {

/// A counter must cover this share of the new bytes to explain them. It need not cover all, since counters and files
/// are read at different moments, and files are rounded up to pages.
constexpr double least_explained_share = 0.5;
/// Every busy process has page faults, so they are weaker evidence than writes. Their mismatch is multiplied by this.
constexpr double page_fault_penalty = 2;
constexpr double no_match = std::numeric_limits<double>::infinity();

/// The factor by which `counted` differs from `grown`, or `no_match` if it is too small to explain the growth.
double mismatch(Bytes counted, Bytes grown) {
  return counted < least_explained_share * grown ? no_match : std::max(counted / grown, grown / counted);
}

double mismatch(const ShmActivity& activity, Bytes grown) {
  return std::min(mismatch(activity.written, grown), page_fault_penalty * mismatch(activity.touched, grown));
}

/// Whether the job made `grown` bytes of files. Empty if that is not known yet.
std::optional<bool> made_by_job(Bytes grown, const ShmOwnership::Scan& scan) {
  const double job_mismatch = mismatch(scan.job, grown);
  const auto others = scan.others();
  if (job_mismatch == no_match) return false;
  if (others) {
    return std::ranges::none_of(*others,
                                [&](const ShmActivity& other) { return mismatch(other, grown) < job_mismatch; });
  }
  return mismatch(scan.job.written, grown) <= 1 / least_explained_share ? std::optional(true) : std::nullopt;
}

constexpr std::string_view shm_prefix = "/dev/shm/";
constexpr std::string_view unlinked_suffix = " (deleted)";

/// Bounds the time and memory that a neighbour's files can cost.
constexpr std::size_t most_entries = 200'000;

Bytes occupied(const struct stat& status) { return bytes(status.st_blocks) * 512; }

void add_descriptors(const SystemFiles& files, int pid, OpenShmFiles& open) {
  for (const auto& entry : files.list(proc_path(pid, "fd"))) {
    const std::string link = proc_path(pid, "fd/" + entry.name);
    const std::string target = files.read_link(link).value_or("");
    const bool is_memfd = target.starts_with("/memfd:");
    // The name is checked first, since `stat` on a file of a dead NFS server never returns.
    struct stat status{};
    if ((!is_memfd && !target.starts_with(shm_prefix)) || ::stat(files.path(link).c_str(), &status) != 0) continue;
    if (is_memfd) {
      open.memfds[status.st_ino] = occupied(status);
    } else {
      open.files[status.st_ino] = {occupied(status), status.st_nlink == 0};
    }
  }
}

void add_mappings(const SystemFiles& files, int pid, OpenShmFiles& open) {
  for_each_mapping(files, pid, " /dev/shm/", [&](const MapEntry& entry) {
    if (entry.inode == 0) return;
    open.files.try_emplace(
        entry.inode, OpenShmFile{bytes(entry.offset + entry.end - entry.first), entry.name.ends_with(unlinked_suffix)});
  });
}

struct ShmSpace {
  Bytes used;
  Bytes free;
};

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

ShmActivity since(const ShmActivity& before, const ShmActivity& now) {
  return {now.written - before.written, now.touched - before.touched};
}

}  // namespace

ShmOwnership::ShmOwnership(const ShmFiles& existing) {
  for (const auto& [inode, file] : existing) entries_[inode] = {file.size, file.size, Owner::other};
}

Bytes ShmOwnership::note_growth(const Scan& scan) {
  Bytes grown;
  for (const auto& [inode, file] : scan.files) {
    if (file.owner != scan.user) continue;
    Entry& entry = entries_[inode];
    if (entry.owner != Owner::job && file.size > entry.size) {
      entry.owner = scan.open.files.contains(inode) ? Owner::job : Owner::undecided;
      if (entry.owner == Owner::undecided) grown += file.size - entry.size;
    }
    entry.size = file.size;
  }
  return grown;
}

ShmOwnership::Totals ShmOwnership::update(const Scan& scan) {
  std::erase_if(entries_, [&](const auto& entry) { return !scan.files.contains(entry.first); });

  const Bytes grown = note_growth(scan);
  const auto is_jobs = grown > Bytes() ? made_by_job(grown, scan) : std::nullopt;

  Totals totals;
  for (auto& [inode, entry] : entries_) {
    if (is_jobs && entry.owner == Owner::undecided) entry.owner = *is_jobs ? Owner::job : Owner::other;
    if (entry.owner == Owner::job) totals.in_dev_shm += at_least_zero(entry.size - entry.before);
  }
  for (const auto& [inode, file] : scan.open.files) {
    totals.held += file.size;
    if (file.unlinked) totals.in_dev_shm += file.size;
  }
  for (const auto& [inode, size] : scan.open.memfds) totals.in_memfds += size;
  totals.held += totals.in_memfds;
  return totals;
}

SharedMemory::SharedMemory(SystemFiles files, const std::optional<Cgroup>& cgroup, bool job_is_new)
    : files_(std::move(files)), ownership_(list_shm(files_)) {
  if (!job_is_new) return;
  job_totals_ = ShmActivity();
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

  const Bytes machine = read_meminfo(files_, "Shmem").value_or(Bytes());
  const bool changed = machine != machine_at_scan_ || dev_shm != dev_shm_at_scan_ || mapped != mapped_at_scan_;
  if (changed && !tree.processes().empty() && budget.spend([&] { scan_files(tree); })) {
    machine_at_scan_ = machine;
    dev_shm_at_scan_ = dev_shm;
    mapped_at_scan_ = mapped;
  }
  usage.in_dev_shm = std::min(scanned_.in_dev_shm, dev_shm);
  usage.all = usage.in_dev_shm + scanned_.in_memfds + at_least_zero(mapped - scanned_.held);
  return usage;
}

void SharedMemory::scan_files(const ProcessTree& tree) {
  ShmOwnership::Scan scan{.files = list_shm(files_), .user = tree.processes().front().counters.user};
  scan.others = [&] { return others_activity(tree); };
  // A child's counters are added to its parent's when it is waited for, so the sum survives the exit of a worker.
  ShmActivity totals;
  for (const Process& process : tree.processes()) {
    add_descriptors(files_, process.stat.key.pid, scan.open);
    add_mappings(files_, process.stat.key.pid, scan.open);
    const ShmActivity activity = totals_of(process.stat);
    totals = {totals.written + activity.written, totals.touched + activity.touched};
  }
  scan.job = since(job_totals_.value_or(totals), totals);
  job_totals_ = totals;
  scanned_ = ownership_.update(scan);
}

std::optional<std::vector<ShmActivity>> SharedMemory::others_activity(const ProcessTree& tree) {
  const unsigned user = tree.processes().front().counters.user;
  std::map<ProcessKey, ShmActivity> totals;
  std::vector<ShmActivity> activities;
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

ShmActivity SharedMemory::totals_of(const ProcessStat& stat) const {
  return {.written = read_memory_writes(files_, stat.key.pid).value_or(Bytes()),
          .touched = bytes(::getpagesize()) * static_cast<double>(stat.minor_faults)};
}

}  // namespace oomcast::collect
