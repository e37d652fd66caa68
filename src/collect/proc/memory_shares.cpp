#include "collect/proc/memory_shares.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace oomcast::collect {
namespace {

/// Between vfork and exec a child has its parent's very address space, and a walk would count it twice.
constexpr Seconds time_to_exec = 50ms;

/// Less mapped shared memory than this is not worth a walk.
constexpr Bytes notable_shared = 4_MiB;

Bytes total(const std::vector<Bytes>& sizes) { return std::accumulate(sizes.begin(), sizes.end(), Bytes()); }

}  // namespace

MemoryShares::Division MemoryShares::update(Seconds now, const std::vector<Process>& processes, CpuBudget& budget) {
  follow(now, processes);
  const Bytes before = total(divide().anonymous);
  if (round_.empty()) begin_round();
  while (!round_.empty() && budget.spend([&] { walk(now, round_.front()); })) {
    round_.pop_front();
    if (round_.empty() && round_is_coherent_) finish_round();
  }
  Division division = divide();
  division.uncovered = total(division.anonymous) - before;
  return division;
}

void MemoryShares::follow(Seconds now, const std::vector<Process>& processes) {
  std::map<ProcessKey, Member> members;
  std::map<std::uint64_t, Family> families;
  for (const auto& [stat, counters] : processes) {
    const auto [place, is_eldest] = families.try_emplace(stat.stack_start, Family{.eldest = stat.key});
    Family& family = place->second;
    const bool is_heir = stat.forked && !is_eldest;
    family.heirs += is_heir ? 1 : 0;

    Member member{.family = stat.stack_start, .is_heir = is_heir, .first_seen = now};
    const auto old = members_.find(stat.key);
    if (old != members_.end() && old->second.is_heir == is_heir && old->second.family == member.family) {
      member = old->second;
      members_.erase(old);
    } else if (is_heir) {
      member.inherited = std::min(counters.anonymous, members.at(family.eldest).counters.anonymous);
      round_is_coherent_ = false;
    }
    member.counters = counters;
    // What it has freed beyond its own was inherited, and what it takes next is its own again.
    member.inherited = std::min(member.inherited, counters.anonymous);
    members.emplace(stat.key, member);
  }
  for (const auto& [key, gone] : members_) round_is_coherent_ = round_is_coherent_ && !gone.is_heir;
  for (auto& [mark, family] : families) {
    const auto old = families_.find(mark);
    if (old != families_.end() && old->second.eldest == family.eldest && family.heirs > 0) {
      family.left_behind = old->second.left_behind;
    }
  }
  members_ = std::move(members);
  families_ = std::move(families);
}

void MemoryShares::begin_round() {
  const auto maps_shared = [](const auto& entry) { return entry.second.counters.shared >= notable_shared; };
  const bool several_map_shared = std::ranges::count_if(members_, maps_shared) > 1;
  for (const auto& entry : members_) {
    const bool in_a_family = families_.at(entry.second.family).heirs > 0;
    if (in_a_family || (several_map_shared && maps_shared(entry))) round_.push_back(entry.first);
  }
  round_is_coherent_ = true;
}

void MemoryShares::walk(Seconds now, ProcessKey key) {
  const auto found = members_.find(key);
  if (found == members_.end()) return;
  Member& member = found->second;
  const bool may_yet_exec = member.is_heir && now - member.first_seen < time_to_exec;
  const auto rollup = may_yet_exec ? std::nullopt : read_rollup(files_, key.pid);
  round_is_coherent_ = round_is_coherent_ && rollup && rollup->proportional;
  if (rollup) {
    if (member.is_heir) {
      const Bytes before = std::exchange(member.inherited, rollup->anonymous - rollup->exclusive);
      // Until the first walk, `inherited` is a guess.
      if (member.rollup) member.copied += before - member.inherited;
    }
    member.rollup = rollup;
  } else if (!may_yet_exec && !member.rollup) {
    denied_ = denied_ || read_counters(files_, key.pid).value_or(ProcessCounters()).anonymous > Bytes();
  }
}

void MemoryShares::finish_round() {
  std::map<std::uint64_t, Bytes> uncharged;
  for (const auto& [key, member] : members_) {
    if (!member.rollup || !member.rollup->proportional) continue;
    const Bytes charged = member.is_heir ? member.rollup->exclusive : member.rollup->anonymous;
    uncharged[member.family] += *member.rollup->proportional - charged;
  }
  for (auto& [mark, family] : families_)
    family.left_behind = family.heirs > 0 ? at_least_zero(uncharged[mark]) : Bytes();
}

MemoryShares::Division MemoryShares::divide() const {
  Division division;
  Bytes most_mapped;
  for (const auto& [key, member] : members_) {
    const Family& family = families_.at(member.family);
    const Bytes own = at_least_zero(member.counters.anonymous - member.inherited);
    division.anonymous.push_back(member.is_heir ? own + family.left_behind / family.heirs : own);
    if (member.is_heir) {
      division.of_heirs += division.anonymous.back();
      division.copied += member.copied + family.left_behind / family.heirs;
    }
    const Bytes share = member.rollup ? member.rollup->proportional_shared.value_or(Bytes()) : Bytes();
    division.shared.push_back(std::min(share, member.counters.shared));
    most_mapped = std::max(most_mapped, member.counters.shared);
  }
  // Both are lower bounds: the walks may be old, and one process need not map everything.
  division.all_shared = std::max(most_mapped, total(division.shared));
  return division;
}

}  // namespace oomcast::collect
