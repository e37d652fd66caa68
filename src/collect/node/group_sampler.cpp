#include "collect/node/group_sampler.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::collect {
namespace {

/// A Slurm job has a cgroup for each step. Only the latest ones are kept, since each costs a read in every sample.
constexpr std::size_t most_counted_groups = 16;

/// A kill that no job has claimed expires after this time, which is longer than any victim takes to die.
constexpr Seconds claim_period = 30s;

/// A job is nearly full from this share of its limit. It still counts as nearly full for a few more samples, because a
/// killed process may be sampled again while it frees its memory.
constexpr double nearly_full = 0.8;
constexpr int samples_of_dying = 3;

}  // namespace

void KillCount::include(const Cgroup& cgroup) {
  const auto is_same = [&](const CountedGroup& each) { return each.cgroup.folder() == cgroup.folder(); };
  const auto kills = std::ranges::none_of(groups_, is_same) ? cgroup.own_oom_kills() : std::nullopt;
  if (!kills) return;
  if (groups_.size() == most_counted_groups) groups_.erase(groups_.begin());
  groups_.push_back({cgroup, *kills});
}

double KillCount::update(bool was_nearly_full) {
  const auto machine = read_machine_oom_kills(files_);
  const auto before = std::exchange(machine_, machine);
  const bool has_machine_risen = before && machine > before;
  if (groups_.empty()) return total_ += has_machine_risen ? 1 : 0;

  double risen = 0;
  const auto gone = std::erase_if(groups_, [&](CountedGroup& each) {
    const auto kills = each.cgroup.own_oom_kills();
    if (kills) risen += *kills - std::exchange(each.kills, *kills);
    return !kills;
  });
  return total_ += gone > 0 && was_nearly_full && has_machine_risen ? std::max(risen, 1.0) : risen;
}

void KillClaims::update(Seconds now, const SystemFiles& files) {
  const auto before = std::exchange(count_, read_machine_oom_kills(files));
  if (!before || !count_ || *count_ <= *before) return;
  if (now - std::exchange(risen_at_, now) > claim_period) unclaimed_ = 0;
  unclaimed_ += *count_ - *before;
}

bool KillClaims::claim() {
  if (unclaimed_ <= 0) return !count_;
  --unclaimed_;
  return true;
}

Tick GroupSampler::sample(Seconds now, const ProcessGroup& group, const Environment& environment) {
  const auto cgroup = group.cgroup ? cgroups_->group_at(*group.cgroup) : std::nullopt;
  if (!own_cgroup_ && group.placement && group.cgroup)
    own_cgroup_ = cgroups_->group_at({group.cgroup->is_v2, group.placement->path});
  const auto charge = own_cgroup_ ? own_cgroup_->charge() : std::nullopt;

  CpuBudget no_walks = CpuBudget::spent();
  const auto division = shares_.update(now, group.processes, charge ? no_walks : *budget_);
  evidence_ = division.evidence(now, charge ? charge->shared : division.shared);
  if (charge) {
    // The cgroup is charged for pages that are copied on write, but no process's counters show them.
    evidence_.copied = charge->anonymous + charge->shared - evidence_.used;
    evidence_.used = charge->anonymous + charge->shared;
  }
  Tick tick{.time = now};
  tick.processes = division.processes;
  tick.gauges = gauges_by_kind(evidence_);

  const Bytes used = evidence_.used;
  const auto bound = tightest_limit(files_, cgroup, environment, [&] { return used; });
  const auto limit = bound ? std::optional(used + bound->headroom) : std::nullopt;
  if (samples_since_nearly_full_) ++*samples_since_nearly_full_;
  if (limit && used >= nearly_full * *limit) samples_since_nearly_full_ = 0;
  tick.readings.push_back(
      host_reading(SeriesType::job, now, used, limit, {{"limit_source", bound ? bound->source : ""}}));

  if (const auto& counting = own_cgroup_ && group.cgroup && group.cgroup->is_v2 ? own_cgroup_ : cgroup)
    kills_.include(*counting);
  if (auto kill = look_for_oom_kill(now, tick.processes)) tick.events.push_back(std::move(*kill));
  return tick;
}

std::optional<Event> GroupSampler::look_for_oom_kill(Seconds now, const std::vector<ProcessUsage>& processes) {
  const bool was_nearly_full = samples_since_nearly_full_.value_or(samples_of_dying) < samples_of_dying;
  const auto kill = oom_.observe(now, kills_.update(was_nearly_full), processes);
  // A kill in the job's own cgroup cannot be another job's.
  return kill && (claims_->claim() || own_cgroup_) ? kill : std::nullopt;
}

}  // namespace oomcast::collect
