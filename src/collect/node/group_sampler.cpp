#include "collect/node/group_sampler.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "collect/cgroup/cgroup.hpp"

namespace oomcast::collect {
namespace {

constexpr std::size_t most_counted_groups = 16;
/// Longer than any victim takes to die.
constexpr Seconds claim_period = 30s;

std::optional<double> kills_on_machine(const SystemFiles& files) {
  return field(files.read("/proc/vmstat").value_or(""), "oom_kill");
}

}  // namespace

void KillCount::include(const Cgroup& cgroup) {
  const auto is_it = [&](const Counted& each) { return each.cgroup.folder() == cgroup.folder(); };
  const auto kills = std::ranges::none_of(groups_, is_it) ? cgroup.own_oom_kills() : std::nullopt;
  if (!kills) return;
  if (groups_.size() == most_counted_groups) groups_.erase(groups_.begin());
  groups_.push_back({cgroup, *kills});
}

double KillCount::update(bool was_nearly_full) {
  const auto machine = kills_on_machine(files_);
  const auto before = std::exchange(machine_, machine);
  const bool has_machine_risen = before && machine > before;
  if (groups_.empty()) return total_ += has_machine_risen ? 1 : 0;

  double risen = 0;
  const auto gone = std::erase_if(groups_, [&](Counted& each) {
    const auto kills = each.cgroup.own_oom_kills();
    if (kills) risen += *kills - std::exchange(each.kills, *kills);
    return !kills;
  });
  return total_ += gone > 0 && was_nearly_full && has_machine_risen ? std::max(risen, 1.0) : risen;
}

void KillClaims::update(Seconds now, const SystemFiles& files) {
  const auto before = std::exchange(count_, kills_on_machine(files));
  if (!before || !count_ || *count_ <= *before) return;
  if (now - std::exchange(risen_at_, now) > claim_period) unclaimed_ = 0;
  unclaimed_ += *count_ - *before;
}

bool KillClaims::claim() {
  if (unclaimed_ <= 0) return !count_;
  --unclaimed_;
  return true;
}

namespace {

constexpr double nearly_full = 0.8;
/// A victim may be seen again as it gives its memory back.
constexpr int samples_of_dying = 3;

}  // namespace

Observation GroupSampler::sample(Seconds now, const ProcessGroup& group, const Environment& environment) {
  const auto cgroup = group.cgroup ? cgroups_->group_at(*group.cgroup) : std::nullopt;
  if (!whole_ && group.placement && group.cgroup)
    whole_ = cgroups_->group_at({group.cgroup->is_v2, group.placement->path});
  const auto charge = whole_ ? whole_->charge() : std::nullopt;

  CpuBudget no_walks = CpuBudget::spent();
  const auto division = shares_.update(now, group.processes, charge ? no_walks : *budget_);
  Observation observation{.time = now};
  evidence_ = {.time = now, .shared = charge ? charge->shared : division.all_shared, .copied = division.copied};
  evidence_.used = std::accumulate(division.anonymous.begin(), division.anonymous.end(), evidence_.shared);
  if (charge) {
    // The kernel charges a page that is copied on write, which no process's counters show.
    evidence_.copied = charge->anonymous + charge->shared - evidence_.used;
    evidence_.used = charge->anonymous + charge->shared;
  }
  for (std::size_t i = 0; i < group.processes.size(); ++i) {
    const ProcessStat& stat = group.processes[i].stat;
    observation.processes.push_back(
        {stat.key.pid, stat.key.start_ticks, stat.name, division.anonymous[i] + division.shared[i]});
    evidence_.most_threads = std::max(evidence_.most_threads, stat.threads);
  }
  evidence_.processes = observation.processes;
  observation.gauges = kinds_in(evidence_);

  const Bytes used = evidence_.used;
  const auto bound = tightest_bound(files_, cgroup, environment, [&] { return used; });
  const auto limit = bound ? std::optional(used + bound->headroom) : std::nullopt;
  if (samples_since_nearly_full_) ++*samples_since_nearly_full_;
  if (limit && used >= nearly_full * *limit) samples_since_nearly_full_ = 0;
  observation.readings.push_back({{host_memory, {{"limit_source", bound ? bound->source : ""}}},
                                  {.time = now, .used = used, .limit = limit, .source = Source::procfs}});

  if (const auto& counting = whole_ && group.cgroup && group.cgroup->is_v2 ? whole_ : cgroup) kills_.include(*counting);
  if (auto kill = look_for_oom_kill(now, observation.processes)) observation.events.push_back(std::move(*kill));
  return observation;
}

std::optional<Event> GroupSampler::look_for_oom_kill(Seconds now, const std::vector<ProcessUsage>& processes) {
  const bool was_nearly_full = samples_since_nearly_full_.value_or(samples_of_dying) < samples_of_dying;
  const auto kill = oom_.observe(now, kills_.update(was_nearly_full), processes);
  // The count of a job's own cgroup is beyond doubt.
  return kill && (claims_->claim() || whole_) ? kill : std::nullopt;
}

}  // namespace oomcast::collect
