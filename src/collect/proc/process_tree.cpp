#include "collect/proc/process_tree.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {

ProcessTree::ProcessTree(SystemFiles files, TreeRoot root) : files_(std::move(files)), root_(std::move(root)) {
  if (const auto stat = read_stat(files_, root_.pid)) root_start_ = stat->key.start_ticks;
}

void ProcessTree::refresh() {
  // Listing /proc takes milliseconds on a busy node. The last word of loadavg says whether anything was started.
  const std::string load = files_.read("/proc/loadavg").value_or("");
  std::string newest = load.substr(load.rfind(' ') + 1);
  // A pid is given out a moment before it shows in /proc, so each change is looked into twice. Some container
  // runtimes always say 0.
  const bool changed = newest != newest_pid_ || to_number<int>(trim(newest)).value_or(0) == 0;
  if (changed || look_again_) discover();
  look_again_ = changed;
  newest_pid_ = std::move(newest);

  processes_.clear();
  for (const auto& [pid, known] : known_) {
    if (known.side != Side::member) continue;
    auto stat = read_stat(files_, pid);
    if (!stat || stat->dead() || stat->key.start_ticks != known.start_ticks) continue;
    if (const auto counters = read_counters(files_, pid)) processes_.push_back({std::move(*stat), *counters});
  }
  std::ranges::sort(processes_, {}, [](const Process& process) { return process.stat.key; });
}

void ProcessTree::discover() {
  std::unordered_map<int, Known> still_here;
  std::map<int, std::pair<ProcessStat, std::uint64_t>> fresh;
  for (const auto& [name, inode] : files_.list("/proc")) {
    const auto pid = to_number<int>(name);
    if (!pid) continue;
    const auto old = known_.find(*pid);
    if (old != known_.end() && old->second.inode == inode) {
      still_here.insert(*old);
    } else if (auto stat = read_stat(files_, *pid)) {
      if (old != known_.end() && old->second.start_ticks == stat->key.start_ticks) {
        still_here[*pid] = {old->second.side, inode, stat->key.start_ticks};
      } else {
        fresh.try_emplace(*pid, std::move(*stat), inode);
      }
    }
  }
  known_ = std::move(still_here);

  // Parents go first. Pids wrap around, so their order does not tell who that is.
  while (!fresh.empty()) {
    auto next = fresh.begin();
    for (std::size_t hops = 0; hops < fresh.size() && fresh.contains(next->second.first.parent); ++hops) {
      next = fresh.find(next->second.first.parent);
    }
    const auto& [stat, inode] = next->second;
    const Side side = side_of(stat);
    // If its parent ended during the listing, the process has another by the next one.
    const bool parent_vanished =
        side == Side::outsider && !first_look_ && stat.parent > 1 && !known_.contains(stat.parent);
    if (!parent_vanished) known_[stat.key.pid] = {side, inode, stat.key.start_ticks};
    fresh.erase(next);
  }
  first_look_ = false;
}

ProcessTree::Side ProcessTree::side_of(const ProcessStat& stat) const {
  if (std::ranges::count(root_.excluded, stat.key.pid) > 0) return Side::oomcast;
  if (stat.key.pid == root_.pid && first_look_) return root_.is_launcher ? Side::oomcast : Side::member;
  const auto parent = known_.find(stat.parent);
  const Side inherited = parent == known_.end() ? Side::outsider : parent->second.side;
  if (inherited == Side::oomcast && stat.parent == root_.pid) return Side::member;
  if (inherited != Side::outsider) return inherited;
  // A process can be born and orphaned between two looks.
  const bool is_orphan = root_.mark.empty() ? is_stray_orphan(stat) : has_mark(stat);
  return is_orphan ? Side::member : Side::outsider;
}

bool ProcessTree::has_mark(const ProcessStat& stat) const {
  // Whoever adopts an orphan was there before the job.
  const auto parent = known_.find(stat.parent);
  if (stat.key.start_ticks < root_start_ || (parent != known_.end() && parent->second.start_ticks > root_start_))
    return false;
  return contains(files_.read_from_memory_of(stat.key.pid, "environ").value_or(""), root_.mark);
}

/// An orphan keeps its process group, and its new parent is in another.
bool ProcessTree::is_stray_orphan(const ProcessStat& stat) const {
  const auto root = read_stat(files_, root_.pid);
  if (!root || stat.key < root->key) return false;
  const bool in_a_members_group =
      stat.group == root->group ||
      std::ranges::any_of(processes_, [&](const Process& member) { return member.stat.group == stat.group; });
  if (!in_a_members_group) return false;
  const auto parent = read_stat(files_, stat.parent);
  // The rest of a pipeline shares the group too, but has the shell for its parent, in the same session.
  return stat.parent == 1 ? !parent || parent->group != stat.group : parent && parent->session != stat.session;
}

std::vector<int> ProcessTree::outsiders() const {
  std::vector<int> pids;
  for (const auto& [pid, known] : known_) {
    if (known.side == Side::outsider) pids.push_back(pid);
  }
  return pids;
}

}  // namespace oomcast::collect
