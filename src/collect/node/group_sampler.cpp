#include "collect/node/group_sampler.hpp"

#include <numeric>

#include "collect/host_limit.hpp"

namespace oomcast::collect {
namespace {

constexpr double nearly_full = 0.8;

}  // namespace

Observation GroupSampler::sample(Seconds now, const ProcessGroup& group, const Environment& environment) {
  auto cgroup = group.cgroup ? cgroups_->group_at(*group.cgroup) : std::nullopt;
  if (cgroup && cgroup_ && cgroup->folder() != cgroup_->folder()) oom_.forget_count();
  cgroup_ = std::move(cgroup);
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

  const Bytes used = evidence_.used;
  const auto bound = tightest_bound(files_, cgroup_, environment, [&] { return used; });
  const auto limit = bound ? std::optional(used + bound->headroom) : std::nullopt;
  is_nearly_full_ = limit && used >= nearly_full * *limit;
  observation.readings.push_back({{Kind::host, "job", "", {{"limit_source", bound ? bound->source : ""}}},
                                  {.time = now, .used = used, .limit = limit, .source = Source::procfs}});

  machine_kills_ = machine_kills();
  kills_ = kills();
  if (auto kill = oom_.observe(now, kills_, observation.processes)) observation.events.push_back(std::move(*kill));
  return observation;
}

std::optional<Event> GroupSampler::look_for_oom_kill(Seconds now) {
  // A runtime removes the cgroup within moments, and its count with it. Then there is only the machine's to go by.
  const bool is_gone = cgroup_ && files_.list(cgroup_->folder()).empty();
  if (!is_gone) return oom_.observe(now, kills(), {});
  const bool has_risen = is_nearly_full_ && machine_kills() > machine_kills_;
  return oom_.observe(now, kills_.value_or(0) + (has_risen ? 1 : 0), {});
}

std::optional<double> GroupSampler::machine_kills() const {
  return field(files_.read("/proc/vmstat").value_or(""), "oom_kill");
}

std::optional<double> GroupSampler::kills() const {
  const auto in_cgroup = cgroup_ ? cgroup_->oom_kills() : std::nullopt;
  return in_cgroup ? in_cgroup : machine_kills();
}

}  // namespace oomcast::collect
