#include "collect/proc/process_tree.hpp"

#include <algorithm>
#include <csignal>
#include <map>
#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

constexpr std::array shell_names = name_list("sh", "bash", "dash", "zsh", "ksh", "ash");
constexpr std::array wrapper_names = name_list("timeout", "time", "uv", "conda", "mamba", "micromamba", "pixi", "make");

/// All the rank variables of a process, as one string. Empty if no launcher has started it.
std::string rank_settings(const SystemFiles& files, int pid) {
  const Environment environment = read_environment(files, pid);
  std::string rank;
  for (const std::string_view name : rank_variables) {
    if (const auto value = variable_in(environment, name)) rank.append(name).append("=").append(*value);
  }
  return rank;
}

bool is_wrapper(const SystemFiles& files, const ProcessStat& stat, int signal) {
  // The name of a process that runs a script is the script's, so a shell is recognised by its executable.
  const std::string program = files.read_link(proc_path(stat.key.pid, "exe")).value_or("");
  if (std::ranges::count(shell_names, base_name(program)) == 0) return std::ranges::count(wrapper_names, stat.name) > 0;
  // With a trap on EXIT, bash catches every fatal signal, even SIGILL, but only to run that trap and exit. It always
  // catches SIGINT.
  return signal == SIGINT || !has_signal_handler(files, stat.key.pid, signal) ||
         has_signal_handler(files, stat.key.pid, SIGILL);
}

std::vector<ProcessStat> ranks_among(const SystemFiles& files, const std::vector<Process>& processes) {
  std::map<int, std::string> ranks;
  for (const auto& [stat, counters] : processes) ranks[stat.key.pid] = rank_settings(files, stat.key.pid);
  std::vector<ProcessStat> found;
  for (const auto& [stat, counters] : processes) {
    // Forked processes are skipped. If one sets its title, /proc shows an empty environment, which differs from its
    // parent's although it is no new rank.
    const auto parent = ranks.find(stat.parent);
    const std::string& rank = ranks.at(stat.key.pid);
    if (!stat.forked && !rank.empty() && parent != ranks.end() && parent->second != rank) found.push_back(stat);
  }
  return found;
}

}  // namespace

ProcessTree::ProcessTree(SystemFiles files, TreeRoot root) : files_(std::move(files)), root_(std::move(root)) {
  if (const auto stat = read_stat(files_, root_.pid)) root_start_ = stat->key.start_ticks;
}

void ProcessTree::refresh() {
  // Listing /proc takes milliseconds on a busy node, so it is skipped unless the newest pid in loadavg has changed.
  const std::string load = files_.read("/proc/loadavg").value_or("");
  std::string newest = load.substr(load.rfind(' ') + 1);
  // A pid is assigned a moment before it shows in /proc, so each change causes two scans. Some container runtimes
  // always report 0.
  const bool changed = newest != newest_pid_ || to_number<int>(trim(newest)).value_or(0) == 0;
  if (changed || scan_again_) scan();
  scan_again_ = changed;
  newest_pid_ = std::move(newest);

  processes_.clear();
  for (const auto& [pid, known] : known_) {
    if (known.membership != Membership::member) continue;
    auto stat = read_stat(files_, pid);
    if (!stat || stat->dead() || stat->key.start_ticks != known.start_ticks) continue;
    if (const auto counters = read_counters(files_, pid)) processes_.push_back({std::move(*stat), *counters});
  }
  std::ranges::sort(processes_, {}, [](const Process& process) { return process.stat.key; });
}

void ProcessTree::scan() {
  std::unordered_map<int, KnownProcess> remaining;
  std::map<int, std::pair<ProcessStat, std::uint64_t>> fresh;
  for (const auto& [name, inode] : files_.list("/proc")) {
    const auto pid = to_number<int>(name);
    if (!pid) continue;
    const auto old = known_.find(*pid);
    if (old != known_.end() && old->second.inode == inode) {
      remaining.insert(*old);
    } else if (auto stat = read_stat(files_, *pid)) {
      if (old != known_.end() && old->second.start_ticks == stat->key.start_ticks) {
        remaining[*pid] = {old->second.membership, inode, stat->key.start_ticks};
      } else {
        fresh.try_emplace(*pid, std::move(*stat), inode);
      }
    }
  }
  known_ = std::move(remaining);

  // Parents are classified before their children. Pids wrap around, so a parent's pid need not be the lower one.
  while (!fresh.empty()) {
    auto next = fresh.begin();
    for (std::size_t hops = 0; hops < fresh.size() && fresh.contains(next->second.first.parent); ++hops) {
      next = fresh.find(next->second.first.parent);
    }
    const auto& [stat, inode] = next->second;
    const Membership membership = membership_of(stat);
    // If its parent ended during the listing, the process is classified in the next scan, when it has a new parent.
    const bool parent_vanished =
        membership == Membership::outsider && !is_first_scan_ && stat.parent > 1 && !known_.contains(stat.parent);
    if (!parent_vanished) known_[stat.key.pid] = {membership, inode, stat.key.start_ticks};
    fresh.erase(next);
  }
  is_first_scan_ = false;
}

ProcessTree::Membership ProcessTree::membership_of(const ProcessStat& stat) const {
  if (std::ranges::count(root_.excluded, stat.key.pid) > 0) return Membership::oomcast;
  if (stat.key.pid == root_.pid && is_first_scan_) return root_.is_launcher ? Membership::oomcast : Membership::member;
  const auto parent = known_.find(stat.parent);
  const Membership inherited = parent == known_.end() ? Membership::outsider : parent->second.membership;
  if (inherited == Membership::oomcast && stat.parent == root_.pid) return Membership::member;
  if (inherited != Membership::outsider) return inherited;
  // A process can be started and orphaned between two scans.
  const bool is_orphan = root_.mark.empty() ? is_orphan_of_group(stat) : has_mark(stat);
  return is_orphan ? Membership::member : Membership::outsider;
}

bool ProcessTree::has_mark(const ProcessStat& stat) const {
  // The process that adopts an orphan is older than the job.
  const auto parent = known_.find(stat.parent);
  if (stat.key.start_ticks < root_start_ || (parent != known_.end() && parent->second.start_ticks > root_start_))
    return false;
  return contains(files_.read_from_memory_of(stat.key.pid, "environ").value_or(""), root_.mark);
}

/// An orphan keeps its process group, and its new parent is in another.
bool ProcessTree::is_orphan_of_group(const ProcessStat& stat) const {
  const auto root = read_stat(files_, root_.pid);
  if (!root || stat.key < root->key) return false;
  const bool in_a_members_group =
      stat.group == root->group ||
      std::ranges::any_of(processes_, [&](const Process& member) { return member.stat.group == stat.group; });
  if (!in_a_members_group) return false;
  const auto parent = read_stat(files_, stat.parent);
  // The other commands of a pipeline share the group too, but their parent is the shell, in the same session.
  return stat.parent == 1 ? !parent || parent->group != stat.group : parent && parent->session != stat.session;
}

std::vector<int> ProcessTree::outsiders() const {
  std::vector<int> pids;
  for (const auto& [pid, known] : known_) {
    if (known.membership == Membership::outsider) pids.push_back(pid);
  }
  return pids;
}

std::optional<int> read_rank(const SystemFiles& files, int pid) {
  const Environment environment = read_environment(files, pid);
  for (const std::string_view name : rank_variables) {
    if (const auto value = variable_in(environment, name)) return to_number<int>(*value);
  }
  return std::nullopt;
}

bool may_be_lightning_under_slurm(const SystemFiles& files, int pid) {
  if (!read_environment(files, pid).contains("SLURM_JOB_ID")) return false;
  constexpr std::string_view torch_library = "/torch/_C.";
  std::string packages;
  for_each_mapping(files, pid, torch_library, [&](const MapEntry& entry) {
    if (packages.empty())
      packages = proc_path(pid, "root").append(entry.name.substr(0, entry.name.find(torch_library)));
  });
  if (packages.empty()) return false;
  return !files.list(packages + "/lightning").empty() || !files.list(packages + "/pytorch_lightning").empty();
}

std::vector<ProcessStat> main_processes(const SystemFiles& files, const std::vector<Process>& processes, int main_pid,
                                        const std::set<int>& stepping, int signal) {
  const auto where = [&](const auto& fits) {
    std::vector<ProcessStat> found;
    for (const auto& [stat, counters] : processes) {
      if (fits(stat)) found.push_back(stat);
    }
    return found;
  };
  // It may be that only one rank counts steps, because only one logs. Its siblings must still save with it.
  const auto steppers = where([&](const ProcessStat& stat) { return stepping.contains(stat.key.pid); });
  auto pending = where([&](const ProcessStat& stat) {
    return std::ranges::any_of(steppers, [&](const ProcessStat& stepper) {
      return stat.key == stepper.key ||
             (stepper.key.pid != main_pid && stat.parent == stepper.parent && stat.name == stepper.name);
    });
  });
  std::ranges::move(ranks_among(files, processes), std::back_inserter(pending));
  std::vector<ProcessStat> chosen;
  if (pending.empty()) pending = where([&](const ProcessStat& stat) { return stat.key.pid == main_pid; });
  for (std::size_t i = 0; i < pending.size() && i < 4 * processes.size(); ++i) {
    const ProcessStat next = pending[i];
    const auto children = where([&](const ProcessStat& stat) { return stat.parent == next.key.pid; });
    if (!children.empty() && is_wrapper(files, next, signal)) {
      pending.insert(pending.end(), children.begin(), children.end());
    } else if (std::ranges::count(chosen, next.key, &ProcessStat::key) == 0) {
      chosen.push_back(next);
    }
  }
  return chosen;
}

}  // namespace oomcast::collect
