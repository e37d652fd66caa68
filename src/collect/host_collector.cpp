#include "collect/host_collector.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::collect {
namespace {

/// The shares of one core for page-table walks and for scans of /dev/shm. Both are expensive, and a walk also blocks
/// the job's mmap calls, so the normal shares are small.
struct CpuShares {
  double walks;
  double scans;
};
constexpr CpuShares normal_shares{.walks = 0.0012, .scans = 0.0005};
constexpr CpuShares raised_shares{.walks = 0.035, .scans = 0.01};

/// The shares are raised at the start, while the job creates its workers. They are raised again whenever the memory
/// that walks and scans measure reaches a new high, by `notable_growth` of the job's usage. Workers that grow to the
/// same size in every epoch therefore cost nothing extra.
constexpr Seconds raised_at_start = 1min;
constexpr Seconds raised_after_growth = 15s;
constexpr double notable_growth = 0.01;

/// How often the values that seldom change are read: the cgroup, its other members, resource limits and descriptors.
constexpr Seconds settings_period = 5s;
/// The kernel updates its memory statistics in batches, so reading them more often than this gains nothing.
constexpr Seconds bound_period = 200ms;

/// The series `shm` begins at this size. Smaller amounts are usually semaphores, which take a page each.
constexpr Bytes notable_dev_shm = 1_MiB;

}  // namespace

HostCollector::HostCollector(SystemFiles files, Options options)
    : files_(std::move(files)),
      options_(std::move(options)),
      tree_(files_, options_.root),
      cgroup_(Cgroup::of(files_, options_.root.pid)),
      shares_(files_),
      shared_(files_, cgroup_, options_.root.is_launcher),
      siblings_(files_, options_.environment),
      raised_until_(raised_at_start) {
  tree_.refresh();
  find_bound(Bytes());
  oom_.observe(0s, oom_kills(), {});
}

Tick HostCollector::sample(Seconds now) {
  Tick tick{.time = now};
  tree_.refresh();
  const auto& processes = tree_.processes();
  if (now >= next_settings_read_ && !processes.empty()) {
    read_settings();
    next_settings_read_ = now + settings_period;
  }
  refill_budgets(now);
  const auto division = shares_.update(now, processes, walk_budget_);
  tick.processes = division.processes;
  if (auto kill = oom_.observe(now, oom_kills(), tick.processes)) tick.events.push_back(std::move(*kill));
  evidence_ = {.time = now};
  if (processes.empty()) return tick;

  const auto shared =
      shared_.update(tree_, division.shared, alone_in_cgroup_ && cgroup_ ? &*cgroup_ : nullptr, scan_budget_);
  evidence_ = division.evidence(now, shared.all);
  evidence_.in_dev_shm = shared.in_dev_shm;
  const Bytes used = evidence_.used;
  note_growth(now, used, division.of_workers + shared.all,
              division.found_by_walks + shared.all - std::exchange(previous_shared_, shared.all));
  const auto limit = limit_for(now, used);
  const std::string source = bound_ && !options_.limit ? bound_->source : "--limit";
  tick.readings.push_back(host_reading(SeriesType::job, now, used, limit, {{"limit_source", source}}));
  if (bound_ && limit && !options_.limit) tick.readings.back().sample.others = at_least_zero(bound_->limit - *limit);
  add_side_series(shared, tick);
  add_gauges(tick);

  if (shares_.denied() && !std::exchange(reported_denial_, true)) {
    tick.notices.emplace_back(
        "cannot read the page tables of the job's forked processes, so copy-on-write growth is not measured; "
        "run oomcast as the job's user, on Linux 4.14 or later");
  }
  return tick;
}

std::optional<Event> HostCollector::look_for_oom_kill(Seconds now) {
  tree_.refresh();
  std::vector<ProcessUsage> alive;
  for (const Process& process : tree_.processes())
    alive.push_back({.pid = process.stat.key.pid, .used = process.counters.anonymous});
  return oom_.observe(now, oom_kills(), alive);
}

std::map<int, Bytes> HostCollector::neighbours() const {
  if (!bound_) return {};
  const CgroupHierarchy cgroups(files_);
  const auto shares_limit = [&](int pid) {
    if (bound_->is_allocation) return siblings_.includes(pid);
    if (bound_->folder.empty()) return true;
    const auto location = cgroups.location_of(pid);
    const auto group = location ? cgroups.group_at(*location) : std::nullopt;
    return group && (group->folder() + "/").starts_with(bound_->folder + "/");
  };
  std::map<int, Bytes> usage;
  for (const int pid : tree_.outsiders()) {
    const auto sizes = read_resident(files_, pid);
    if (sizes && sizes->anonymous > Bytes() && shares_limit(pid)) usage[pid] = sizes->anonymous;
  }
  return usage;
}

void HostCollector::read_settings() {
  const int oldest = tree_.processes().front().stat.key.pid;
  if (auto cgroup = Cgroup::of(files_, oldest); cgroup && (!cgroup_ || cgroup->folder() != cgroup_->folder())) {
    cgroup_ = std::move(cgroup);
    oom_.reset_count();
    alone_in_cgroup_ = false;  // Memory from before the move is charged to the old cgroup.
  }
  if (alone_in_cgroup_ && cgroup_) {
    const auto members = cgroup_->members();
    const auto outsiders = tree_.outsiders();
    // Members in another PID namespace are listed as 0.
    alone_in_cgroup_ =
        std::ranges::count(members, 0) == 0 && std::ranges::find_first_of(members, outsiders) == members.end();
  }
  address_space_limit_ = read_address_space_limit(files_, oldest);
  descriptors_ = 0;
  for (const Process& process : tree_.processes())
    descriptors_ += files_.list(proc_path(process.stat.key.pid, "fd")).size();
}

void HostCollector::refill_budgets(Seconds now) {
  const Seconds elapsed = now - previous_sample_.value_or(now - 1s);
  previous_sample_ = now;
  const CpuShares shares = now < raised_until_ ? raised_shares : normal_shares;
  walk_budget_.earn(elapsed, shares.walks);
  scan_budget_.earn(elapsed, shares.scans);
}

/// `scanned` is the part of `used` that walks and scans measure. `found` is the amount that they have just added.
void HostCollector::note_growth(Seconds now, Bytes used, Bytes scanned, Bytes found) {
  if (scanned < scanned_high_ + notable_growth * used) return;
  scanned_high_ = scanned;
  // Growth that the cheap counters show already needs no extra walks.
  if (found > notable_growth * used / 10) raised_until_ = std::max(raised_until_, now + raised_after_growth);
}

void HostCollector::find_bound(Bytes used) {
  bound_ =
      tightest_limit(files_, cgroup_, options_.environment, [&] { return used + siblings_.usage(tree_.outsiders()); });
}

std::optional<Bytes> HostCollector::limit_for(Seconds now, Bytes used) {
  if (options_.limit) return options_.limit;
  if (now >= next_bound_) {
    find_bound(used);
    real_limit_ = bound_ ? std::optional(used + bound_->headroom) : std::nullopt;
    next_bound_ = now + bound_period;
  }
  return real_limit_;
}

void HostCollector::add_side_series(const SharedMemory::Usage& shared, Tick& tick) {
  uses_dev_shm_ = uses_dev_shm_ || shared.in_dev_shm >= notable_dev_shm;
  if (uses_dev_shm_ && shared.dev_shm_free) {
    tick.readings.push_back(
        host_reading(SeriesType::shm, tick.time, shared.in_dev_shm, shared.in_dev_shm + *shared.dev_shm_free));
  }
  if (address_space_limit_) {
    Bytes largest;
    for (const Process& process : tree_.processes()) largest = std::max(largest, process.counters.address_space);
    tick.readings.push_back(host_reading(SeriesType::address_space, tick.time, largest, address_space_limit_));
  }
}

void HostCollector::add_gauges(Tick& tick) const {
  double threads = 0;
  for (const Process& process : tree_.processes()) threads += process.stat.threads;
  tick.gauges = {{host_memory, "processes", static_cast<double>(tree_.processes().size())},
                 {host_memory, "threads", threads}};
  // Another user's descriptors cannot be listed, and unknown is not zero.
  if (descriptors_ > 0) tick.gauges.push_back({host_memory, "descriptors", static_cast<double>(descriptors_)});
  std::ranges::move(gauges_by_kind(evidence_), std::back_inserter(tick.gauges));
}

std::optional<double> HostCollector::oom_kills() const {
  const auto in_cgroup = cgroup_ ? cgroup_->oom_kills() : std::nullopt;
  return in_cgroup ? in_cgroup : read_machine_oom_kills(files_);
}

}  // namespace oomcast::collect
