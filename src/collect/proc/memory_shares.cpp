#include "collect/proc/memory_shares.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::collect {
namespace {

/// A new child is not walked for this long. Between vfork and exec it uses its parent's address space, which a walk
/// would count twice.
constexpr Seconds time_to_exec = 50ms;

/// Less mapped shared memory than this is not worth a walk.
constexpr Bytes notable_shared = 4_MiB;

}  // namespace

HostEvidence MemoryShares::Division::evidence(Seconds now, Bytes all_shared) const {
  return {.time = now,
          .used = anonymous + all_shared,
          .shared = all_shared,
          .copied = copied,
          .most_threads = most_threads};
}

MemoryShares::Division MemoryShares::update(Seconds now, const std::vector<Process>& processes, CpuBudget& budget) {
  update_members(now, processes);
  Bytes before;
  for (const auto& [key, member] : members_) before += anonymous_of(member);
  if (walk_queue_.empty()) begin_pass();
  while (!walk_queue_.empty() && budget.spend([&] { walk(now, walk_queue_.front()); })) {
    walk_queue_.pop_front();
    if (walk_queue_.empty() && pass_is_consistent_) finish_pass();
  }
  Division division = divide(processes);
  division.found_by_walks = division.anonymous - before;
  return division;
}

void MemoryShares::update_members(Seconds now, const std::vector<Process>& processes) {
  std::map<ProcessKey, Member> members;
  std::map<std::uint64_t, Family> families;
  for (const auto& [stat, counters] : processes) {
    const auto [entry, is_oldest] = families.try_emplace(stat.stack_start, Family{.oldest = stat.key});
    Family& family = entry->second;
    const bool is_worker = stat.forked && !is_oldest;
    family.workers += is_worker ? 1 : 0;

    Member member{.family = stat.stack_start, .is_worker = is_worker, .first_seen = now};
    const auto old = members_.find(stat.key);
    if (old != members_.end() && old->second.is_worker == is_worker && old->second.family == member.family) {
      member = old->second;
      members_.erase(old);
    } else if (is_worker) {
      member.inherited = std::min(counters.anonymous, members.at(family.oldest).counters.anonymous);
      pass_is_consistent_ = false;
    }
    member.counters = counters;
    // If it has freed more than its private memory, the rest was inherited. Whatever it allocates next is private.
    member.inherited = std::min(member.inherited, counters.anonymous);
    members.emplace(stat.key, member);
  }
  for (const auto& [key, gone] : members_) pass_is_consistent_ = pass_is_consistent_ && !gone.is_worker;
  for (auto& [stack_start, family] : families) {
    const auto old = families_.find(stack_start);
    if (old != families_.end() && old->second.oldest == family.oldest && family.workers > 0) {
      family.shared_by_workers = old->second.shared_by_workers;
    }
  }
  members_ = std::move(members);
  families_ = std::move(families);
}

void MemoryShares::begin_pass() {
  const auto maps_shared = [](const auto& entry) { return entry.second.counters.shared >= notable_shared; };
  const bool several_map_shared = std::ranges::count_if(members_, maps_shared) > 1;
  for (const auto& entry : members_) {
    const bool in_a_family = families_.at(entry.second.family).workers > 0;
    if (in_a_family || (several_map_shared && maps_shared(entry))) walk_queue_.push_back(entry.first);
  }
  pass_is_consistent_ = true;
}

void MemoryShares::walk(Seconds now, ProcessKey key) {
  const auto found = members_.find(key);
  if (found == members_.end()) return;
  Member& member = found->second;
  const bool may_yet_exec = member.is_worker && now - member.first_seen < time_to_exec;
  const auto rollup = may_yet_exec ? std::nullopt : read_rollup(files_, key.pid);
  pass_is_consistent_ = pass_is_consistent_ && rollup && rollup->proportional;
  if (rollup) {
    if (member.is_worker) {
      const Bytes before = std::exchange(member.inherited, rollup->anonymous - rollup->exclusive);
      // Until the first walk, `inherited` is a guess.
      if (member.rollup) member.copied += before - member.inherited;
    }
    member.rollup = rollup;
  } else if (!may_yet_exec && !member.rollup) {
    denied_ = denied_ || read_counters(files_, key.pid).value_or(ProcessCounters()).anonymous > Bytes();
  }
}

void MemoryShares::finish_pass() {
  std::map<std::uint64_t, Bytes> uncharged;
  for (const auto& [key, member] : members_) {
    if (!member.rollup || !member.rollup->proportional) continue;
    const Bytes charged = member.is_worker ? member.rollup->exclusive : member.rollup->anonymous;
    uncharged[member.family] += *member.rollup->proportional - charged;
  }
  for (auto& [stack_start, family] : families_)
    family.shared_by_workers = family.workers > 0 ? at_least_zero(uncharged[stack_start]) : Bytes();
}

Bytes MemoryShares::part_shared_by_workers(const Member& member) const {
  const Family& family = families_.at(member.family);
  return member.is_worker ? family.shared_by_workers / family.workers : Bytes();
}

Bytes MemoryShares::anonymous_of(const Member& member) const {
  return at_least_zero(member.counters.anonymous - member.inherited) + part_shared_by_workers(member);
}

MemoryShares::Division MemoryShares::divide(const std::vector<Process>& processes) const {
  Division division;
  Bytes most_mapped;
  for (const auto& [stat, counters] : processes) {
    const Member& member = members_.at(stat.key);
    const Bytes anonymous = anonymous_of(member);
    const Bytes walked_shared = member.rollup ? member.rollup->proportional_shared.value_or(Bytes()) : Bytes();
    const Bytes shared = std::min(walked_shared, counters.shared);
    division.processes.push_back({stat.key.pid, stat.key.start_ticks, stat.name, anonymous + shared});
    division.anonymous += anonymous;
    division.shared += shared;
    if (member.is_worker) {
      division.of_workers += anonymous;
      division.copied += member.copied + part_shared_by_workers(member);
    }
    division.most_threads = std::max(division.most_threads, stat.threads);
    most_mapped = std::max(most_mapped, counters.shared);
  }
  // Both are lower bounds: the walks may be old, and no single process needs to map everything.
  division.shared = std::max(division.shared, most_mapped);
  return division;
}

}  // namespace oomcast::collect
