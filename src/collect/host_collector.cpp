#include "collect/host_collector.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "collect/cgroup/cgroup.hpp"

namespace oomcast::collect {
namespace {

/// Shares of one core for page-table walks and for scans of /dev/shm.
struct Effort {
  double walks;
  double scans;
};
constexpr Effort steady_effort{.walks = 0.0012, .scans = 0.0005};
constexpr Effort attentive_effort{.walks = 0.035, .scans = 0.01};

/// Attention is paid at the start, and again whenever walks or scans push what they measure to a new
/// high, by this share of all usage. Workers that grow alike in each epoch thus cost nothing extra.
constexpr Seconds first_attention = 1min;
constexpr Seconds renewed_attention = 15s;
constexpr double notable_growth = 0.01;

/// How often what seldom changes is read again: the cgroup, its other members, resource limits, descriptor counts.
constexpr Seconds review_period = 5s;
/// The kernel updates its memory statistics in batches, so reading them more often than this gains nothing.
constexpr Seconds bound_period = 200ms;

/// Semaphores take a page each. The job is said to use /dev/shm from this much.
constexpr Bytes notable_dev_shm = 1_MiB;

Reading host_reading(SeriesType type, Seconds now, Bytes used, std::optional<Bytes> limit, Labels labels = {}) {
  return {.series = {{type}, std::move(labels)},
          .sample = {.time = now, .used = used, .limit = limit, .source = Source::procfs}};
}

}  // namespace

HostCollector::HostCollector(SystemFiles files, Options options)
    : files_(std::move(files)),
      options_(std::move(options)),
      tree_(files_, options_.root),
      cgroup_(Cgroup::of(files_, options_.root.pid)),
      shares_(files_),
      shared_(files_, cgroup_, options_.root.is_launcher),
      siblings_(files_, options_.environment),
      attentive_until_(first_attention) {
  tree_.refresh();
  find_bound(Bytes());
  oom_.observe(0s, oom_kills(), {});
}

Observation HostCollector::sample(Seconds now) {
  Observation observation{.time = now};
  tree_.refresh();
  const auto& processes = tree_.processes();
  if (now >= next_review_ && !processes.empty()) {
    review_surroundings();
    next_review_ = now + review_period;
  }
  fund_budgets(now);
  const auto division = shares_.update(now, processes, walk_budget_);
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const ProcessStat& stat = processes[i].stat;
    observation.processes.push_back(
        {stat.key.pid, stat.key.start_ticks, stat.name, division.anonymous[i] + division.shared[i]});
  }
  if (auto kill = oom_.observe(now, oom_kills(), observation.processes)) observation.events.push_back(std::move(*kill));
  evidence_ = {.time = now};
  if (processes.empty()) return observation;

  const auto shared =
      shared_.update(tree_, division.all_shared, alone_in_cgroup_ && cgroup_ ? &*cgroup_ : nullptr, scan_budget_);
  const Bytes used = std::accumulate(division.anonymous.begin(), division.anonymous.end(), shared.all);
  note_growth(now, used, division.of_heirs + shared.all,
              division.uncovered + shared.all - std::exchange(previous_shared_, shared.all));
  const auto limit = limit_for(now, used);
  const std::string source = bound_ && !options_.limit ? bound_->source : "--limit";
  observation.readings.push_back(host_reading(SeriesType::job, now, used, limit, {{"limit_source", source}}));
  add_side_series(shared, observation);
  evidence_ = {
      .time = now, .used = used, .shared = shared.all, .copied = division.copied, .processes = observation.processes};
  evidence_.in_dev_shm = shared.in_dev_shm;
  for (const Process& process : processes)
    evidence_.most_threads = std::max(evidence_.most_threads, process.stat.threads);
  add_gauges(observation);

  if (shares_.denied() && !std::exchange(told_of_denial_, true)) {
    observation.notices.emplace_back(
        "cannot read the page tables of the job's forked processes, so copy-on-write growth "
        "is not seen; that needs the job's own user and Linux 4.14");
  }
  return observation;
}

std::optional<Event> HostCollector::look_for_oom_kill(Seconds now) {
  tree_.refresh();
  std::vector<ProcessUsage> alive;
  for (const Process& process : tree_.processes())
    alive.push_back({.pid = process.stat.key.pid, .used = process.counters.anonymous});
  return oom_.observe(now, oom_kills(), alive);
}

void HostCollector::review_surroundings() {
  const int eldest = tree_.processes().front().stat.key.pid;
  if (auto cgroup = Cgroup::of(files_, eldest); cgroup && (!cgroup_ || cgroup->folder() != cgroup_->folder())) {
    cgroup_ = std::move(cgroup);
    oom_.forget_count();
    alone_in_cgroup_ = false;  // What the job made before the move is charged elsewhere.
  }
  if (alone_in_cgroup_ && cgroup_) {
    const auto members = cgroup_->members();
    const auto outsiders = tree_.outsiders();
    // Members in another PID namespace are listed as 0.
    alone_in_cgroup_ =
        std::ranges::count(members, 0) == 0 && std::ranges::find_first_of(members, outsiders) == members.end();
  }
  address_space_limit_ = read_address_space_limit(files_, eldest);
  descriptors_ = 0;
  for (const Process& process : tree_.processes())
    descriptors_ += files_.list(proc_path(process.stat.key.pid, "fd")).size();
}

void HostCollector::fund_budgets(Seconds now) {
  const Seconds elapsed = now - previous_sample_.value_or(now - 1s);
  previous_sample_ = now;
  const Effort effort = now < attentive_until_ ? attentive_effort : steady_effort;
  walk_budget_.earn(elapsed, effort.walks);
  scan_budget_.earn(elapsed, effort.scans);
}

/// `scanned` is the part of `used` that walks and scans look after, and `found` what they have just added to it.
void HostCollector::note_growth(Seconds now, Bytes used, Bytes scanned, Bytes found) {
  if (scanned < scanned_high_ + notable_growth * used) return;
  scanned_high_ = scanned;
  // Growth that the cheap counters show needs no closer look.
  if (found > notable_growth * used / 10) attentive_until_ = std::max(attentive_until_, now + renewed_attention);
}

void HostCollector::find_bound(Bytes used) {
  bound_ =
      tightest_bound(files_, cgroup_, options_.environment, [&] { return used + siblings_.usage(tree_.outsiders()); });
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

void HostCollector::add_side_series(const SharedMemory::Usage& shared, Observation& observation) {
  uses_dev_shm_ = uses_dev_shm_ || shared.in_dev_shm >= notable_dev_shm;
  if (uses_dev_shm_ && shared.dev_shm_free) {
    observation.readings.push_back(
        host_reading(SeriesType::shm, observation.time, shared.in_dev_shm, shared.in_dev_shm + *shared.dev_shm_free));
  }
  if (address_space_limit_) {
    Bytes widest;
    for (const Process& process : tree_.processes()) widest = std::max(widest, process.counters.address_space);
    observation.readings.push_back(
        host_reading(SeriesType::address_space, observation.time, widest, address_space_limit_));
  }
}

void HostCollector::add_gauges(Observation& observation) const {
  double threads = 0;
  for (const Process& process : tree_.processes()) threads += process.stat.threads;
  observation.gauges = {{host_memory, "processes", static_cast<double>(tree_.processes().size())},
                        {host_memory, "threads", threads}};
  // Another user's descriptors cannot be listed, and unknown is not zero.
  if (descriptors_ > 0) observation.gauges.push_back({host_memory, "descriptors", static_cast<double>(descriptors_)});
  std::ranges::move(kinds_in(evidence_), std::back_inserter(observation.gauges));
}

std::optional<double> HostCollector::oom_kills() const {
  const auto in_cgroup = cgroup_ ? cgroup_->oom_kills() : std::nullopt;
  return in_cgroup ? in_cgroup : field(files_.read("/proc/vmstat").value_or(""), "oom_kill");
}

}  // namespace oomcast::collect
