#include "collect/node/process_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/names.hpp"
#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// A runtime moves a process to its cgroup, and changes its user, just after starting it. Later that is rare.
constexpr unsigned first_looks = 3;
constexpr unsigned looks_between_reviews = 60;
/// In between, only the size is read, unless that shows more to have changed.
constexpr unsigned looks_between_readings = 6;
constexpr Bytes notable_mapped_change = 1_MiB;

constexpr std::array shells = name_list("sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh");

/// As the kernel cuts their names, to 15 characters. What these start is no part of them, nor of each other.
constexpr std::array hosts =
    name_list("systemd", "init", "sshd", "sshd-session", "dropbear", "mosh-server", "login", "sudo", "tmux",
              "tmux: server", "screen", "SCREEN", "zellij", "cron", "crond", "atd", "jupyter", "jupyter-lab",
              "jupyter-labhub", "jupyter-noteboo", "jupyter-server", "jupyterhub", "jupyterhub-sing", "supervisord",
              "runsv", "runsvdir", "containerd", "containerd-shim", "conmon", "slurmd", "slurmstepd", "pbs_mom",
              "sge_shepherd", "sbatchd", "condor_master", "condor_startd", "condor_starter", "raylet", "node", "code",
              "code-server", "gnome-shell", "gnome-session-b", "gnome-terminal-", "konsole", "xterm");

bool is_shell(const ProcessStat& stat) { return std::ranges::count(shells, stat.name) > 0; }

bool starts_others(const ProcessStat& stat) {
  return stat.key.pid == 1 || std::ranges::count(hosts, stat.name) > 0 ||
         (is_shell(stat) && stat.session == stat.key.pid);
}

/// The operand of `oomcast watch`, and not a number that is the value of a flag.
std::optional<int> pid_to_watch(const std::vector<std::string>& command) {
  for (std::size_t i = 2; i < command.size() && command[1] == "watch"; ++i) {
    const std::string& before = command[i - 1];
    const bool is_value =
        before.starts_with("--") && !contains(before, "=") && before != "--" && before != "--fail-on-leak";
    if (const auto pid = to_number<int>(command[i]); pid && !is_value) return pid;
  }
  return std::nullopt;
}

/// slurmstepd may stay outside the cgroup of its job, and must not take the job's name.
void drop_slurm_strays(std::map<std::string, ProcessGroup>& groups) {
  std::set<std::string> placed;
  for (const auto& [name, group] : groups) {
    if (group.placement && group.placement->runtime == Placement::Runtime::slurm)
      placed.insert(group.slurm_job.empty() ? group.placement->name : group.slurm_job);
  }
  std::erase_if(groups,
                [&](const auto& entry) { return !entry.second.placement && placed.contains(entry.second.slurm_job); });
}

}  // namespace

ProcessTable::ProcessTable(SystemFiles files, const CgroupHierarchy& cgroups, std::optional<ProcessKey> under, int own)
    : files_(std::move(files)), cgroups_(&cgroups), under_(under), own_(own) {}

std::map<std::string, ProcessGroup> ProcessTable::refresh() {
  const std::string memory = files_.read("/proc/meminfo").value_or("");
  is_swapping_ = size_field(memory, "SwapFree") != size_field(memory, "SwapTotal");
  for (auto& [pid, entry] : entries_) entry.is_current = entry.has_changed = false;
  for (const auto& [name, inode] : files_.list("/proc")) {
    if (const auto pid = to_number<int>(name)) look_at(*pid, inode);
  }
  std::erase_if(entries_, [](const auto& entry) { return !entry.second.is_current; });

  std::vector<Entry*> by_age;
  by_age.reserve(entries_.size());
  for (auto& [pid, entry] : entries_) by_age.push_back(&entry);
  std::ranges::sort(by_age, {}, [](const Entry* entry) { return entry->process.stat.key; });
  for (Entry* const entry : by_age) {
    const auto turn = entry->looks + static_cast<unsigned>(entry->process.stat.key.pid);
    const bool is_due = entry->looks < first_looks || entry->has_changed || turn % looks_between_reviews == 0;
    // One that is exiting has no memory, and under version 1 no cgroup either.
    const bool is_exiting = entry->process.stat.resident_pages == 0;
    if (entry->looks == 0 || (entry->counts && is_due && !is_exiting)) place(*entry);
    ++entry->looks;
  }
  std::erase_if(by_age, [](const Entry* entry) { return !entry->counts || entry->process.stat.dead(); });
  size_ = by_age.size();
  return group(by_age);
}

void ProcessTable::look_at(int pid, std::uint64_t inode) {
  Entry& entry = entries_[pid];
  entry.is_current = entry.looks > 0 && entry.inode == inode && (!entry.counts || job_row_of(pid, entry));
  auto stat = entry.is_current ? std::nullopt : read_stat(files_, pid);
  if (!stat) return;
  if (stat->key != entry.process.stat.key) entry = {};
  const ProcessStat& before = entry.process.stat;
  entry.has_changed = stat->name != before.name || stat->stack_start != before.stack_start;
  entry.process = {std::move(*stat), read_counters(files_, pid).value_or(entry.process.counters)};
  entry.sizes = read_resident(files_, pid);
  entry.inode = inode;
  entry.is_current = true;
}

/// Returns false if the process must be read in full.
bool ProcessTable::job_row_of(int pid, Entry& entry) const {
  const bool is_due =
      entry.looks < first_looks || (entry.looks + static_cast<unsigned>(pid)) % looks_between_readings == 0;
  const auto sizes = is_due ? std::nullopt : read_resident(files_, pid);
  if (!sizes || !entry.sizes || sizes->program != entry.sizes->program) return false;
  ProcessCounters& counters = entry.process.counters;
  const Bytes anonymous = sizes->anonymous + counters.swapped;
  const bool may_have_swapped = is_swapping_ && anonymous != counters.anonymous;
  if (may_have_swapped || std::abs((sizes->other - entry.sizes->other) / notable_mapped_change) >= 1) return false;
  counters.anonymous = anonymous;
  return true;
}

const ProcessTable::Entry* ProcessTable::parent_of(const Entry& entry) const {
  const auto found = entries_.find(entry.process.stat.parent);
  return found != entries_.end() && found->second.looks > 0 ? &found->second : nullptr;
}

void ProcessTable::place(Entry& entry) {
  const ProcessStat& stat = entry.process.stat;
  const Entry* const parent = parent_of(entry);
  if (entry.looks == 0) {
    const bool is_ours = stat.key.pid == own_ || stat.parent == own_;
    const bool is_below = parent != nullptr && (parent->counts || parent->process.stat.key == under_);
    entry.counts = !stat.is_kernel && !is_ours && (!under_ || is_below);
    if (!entry.counts) return;
  }
  entry.cgroup = cgroups_->place_of(stat.key.pid);
  entry.placement = entry.cgroup ? placement_of(entry.cgroup->path) : std::nullopt;
  const bool is_in_container = entry.placement && entry.placement->runtime != Placement::Runtime::slurm;
  if (stat.name == "slurmstepd" && entry.process.counters.user == 0 && !is_in_container) {
    std::string title;
    for (const std::string& word : read_command(files_, stat.key.pid)) title += word + " ";
    entry.slurm_job = slurm_job_in_title(title);
  } else if (entry.slurm_job.empty() && parent != nullptr) {
    entry.slurm_job = parent->slurm_job;
  }
  find_root(entry, parent);
  entry.watches = watched_by(entry);
}

void ProcessTable::find_root(Entry& entry, const Entry* parent) const {
  const ProcessStat& stat = entry.process.stat;
  if (starts_others(stat) && (!entry.root || entry.root == stat.key || entry.looks < first_looks)) {
    entry.root.reset();
  } else if (!entry.root || entry.root == stat.key) {
    const bool joins = entry.looks == 0 && parent != nullptr && parent->root && parent->process.stat.key != under_ &&
                       parent->process.counters.user == entry.process.counters.user;
    if (joins) {
      entry.root = parent->root;
    } else {
      entry.root = is_shell(stat) ? std::nullopt : std::optional(stat.key);
    }
  }
}

std::optional<int> ProcessTable::watched_by(const Entry& entry) const {
  const ProcessStat& stat = entry.process.stat;
  if (stat.name == "oomcast-watch") return stat.parent;
  const auto pid = stat.name == "oomcast" ? pid_to_watch(read_command(files_, stat.key.pid)) : std::nullopt;
  const std::size_t depth = pid ? read_nested_pids(files_, stat.key.pid).size() : 0;
  if (depth <= 1) return pid;
  // The number is one of its container's own.
  for (const auto& [candidate, other] : entries_) {
    if (!entry.placement || other.group_name() != entry.group_name()) continue;
    const auto pids = read_nested_pids(files_, candidate);
    if (pids.size() == depth && pids.back() == pid) return candidate;
  }
  return std::nullopt;
}

std::string ProcessTable::Entry::group_name() const {
  if (placement) return placement->path;
  const ProcessKey key = root.value_or(process.stat.key);
  return slurm_job.empty() ? fmt::format("{}-{}", key.pid, key.start_ticks) : slurm_job;
}

std::map<std::string, ProcessGroup> ProcessTable::group(const std::vector<Entry*>& by_age) const {
  // Any process can take oomcast's name, so it speaks only for its own user's.
  std::unordered_set<int> watched;
  for (const Entry* const entry : by_age) {
    const auto target = entry->watches ? entries_.find(*entry->watches) : entries_.end();
    if (target != entries_.end() && target->second.process.counters.user == entry->process.counters.user)
      watched.insert(target->first);
  }
  std::map<std::string, ProcessGroup> groups;
  for (const Entry* const entry : by_age) {
    const auto& [stat, counters] = entry->process;
    const std::string name = entry->group_name();
    // Whoever watches init or sshd forecasts the sum of all jobs, which is no help to any one of them.
    const Entry* const parent = watched.contains(stat.parent) ? parent_of(*entry) : nullptr;
    if (parent != nullptr && parent->process.counters.user == counters.user &&
        (!starts_others(parent->process.stat) || parent->group_name() == name))
      watched.insert(stat.key.pid);

    ProcessGroup& group = groups[name];
    if (group.processes.empty()) group = {.placement = entry->placement, .root = entry->root.value_or(stat.key)};
    if (group.slurm_job.empty()) group.slurm_job = entry->slurm_job;
    if (group.processes.empty() || counters.anonymous > group.processes[group.largest].counters.anonymous) {
      group.largest = group.processes.size();
      group.cgroup = entry->cgroup;
    }
    group.processes.push_back(entry->process);
    group.anonymous += counters.anonymous;
    if (watched.contains(stat.key.pid)) group.under_oomcast += counters.anonymous;
  }
  drop_slurm_strays(groups);
  return groups;
}

}  // namespace oomcast::collect
