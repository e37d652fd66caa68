#include "collect/node/process_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/names.hpp"
#include "base/text.hpp"

namespace oomcast::collect {
namespace {

constexpr std::size_t container_id_size = 64;
constexpr std::size_t pod_uid_size = 32;

bool is_hexadecimal(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}

/// Finds the id in `ID`, `docker-ID.scope` and similar names. conmon's own group has the container's id too, and is
/// skipped.
std::string_view container_in(std::string_view name) {
  const std::string_view bare = without_suffix(name, ".scope");
  const std::string_view id = bare.substr(bare.find_last_of("-:") + 1);
  return id.size() == container_id_size && is_hexadecimal(id) && !contains(name, "conmon") ? id : "";
}

/// Finds the uid in `podUID`, or in `kubepods-burstable-podUID.slice`, where it is written with underscores.
std::string pod_in(std::string_view name) {
  const std::string_view bare = without_suffix(name, ".slice");
  const std::size_t start = bare.rfind("pod");
  if (start == std::string_view::npos || bare.size() - start < pod_uid_size) return {};
  return replaced(bare.substr(start + 3), "_", "-");
}

/// Version 1 has slurm/uid_N/job_N, and version 2 slurmstepd.scope/job_N, or from Slurm 26.05 an opaque name.
std::string_view slurm_job_in(std::string_view parent, std::string_view name) {
  const bool in_scope = parent.ends_with("slurmstepd.scope");
  if (name.starts_with("job_") && (in_scope || parent.starts_with("uid_"))) return name.substr(4);
  return in_scope && name != "system" && !contains(name, ".") ? name : "";
}

/// A runtime moves a process to its cgroup, and changes its user, just after starting it. So a process is classified in
/// each of its first refreshes, and seldom after that.
constexpr unsigned first_refreshes = 3;
constexpr unsigned refreshes_between_classifications = 60;
/// Between two full reads, only the cheap `statm` is read. A full read follows at once if `statm` shows an exec, or
/// that the mapped files and shared memory have changed by `notable_mapped_change`.
constexpr unsigned refreshes_between_full_reads = 6;
constexpr Bytes notable_mapped_change = 1_MiB;

constexpr std::array shells = name_list("sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh");

/// Programs that only start others. Their children are not in one job with them, or with each other. The kernel cuts
/// the names to 15 characters.
constexpr std::array session_hosts =
    name_list("systemd", "init", "sshd", "sshd-session", "dropbear", "mosh-server", "login", "sudo", "tmux",
              "tmux: server", "screen", "SCREEN", "zellij", "cron", "crond", "atd", "jupyter", "jupyter-lab",
              "jupyter-labhub", "jupyter-noteboo", "jupyter-server", "jupyterhub", "jupyterhub-sing", "supervisord",
              "runsv", "runsvdir", "containerd", "containerd-shim", "conmon", "slurmd", "slurmstepd", "pbs_mom",
              "sge_shepherd", "sbatchd", "condor_master", "condor_startd", "condor_starter", "raylet", "node", "code",
              "code-server", "gnome-shell", "gnome-session-b", "gnome-terminal-", "konsole", "xterm");

bool is_shell(const ProcessStat& stat) { return std::ranges::count(shells, stat.name) > 0; }

bool is_session_host(const ProcessStat& stat) {
  return stat.key.pid == 1 || std::ranges::count(session_hosts, stat.name) > 0 ||
         (is_shell(stat) && stat.session == stat.key.pid);
}

/// The pid in an `oomcast watch` command. A number that is the value of a flag is skipped.
std::optional<int> pid_to_watch(const std::vector<std::string>& command) {
  for (std::size_t i = 2; i < command.size() && command[1] == "watch"; ++i) {
    const std::string& before = command[i - 1];
    const bool is_value =
        before.starts_with("--") && !contains(before, "=") && before != "--" && before != "--fail-on-leak";
    if (const auto pid = to_number<int>(command[i]); pid && !is_value) return pid;
  }
  return std::nullopt;
}

/// slurmstepd may stay outside the cgroup of its job. It must not become a second group with the job's name.
void drop_separate_slurmstepd(std::map<std::string, ProcessGroup>& groups) {
  std::set<std::string> placed;
  for (const auto& [name, group] : groups) {
    if (group.placement && group.placement->runtime == Placement::Runtime::slurm)
      placed.insert(group.slurm_job.empty() ? group.placement->name : group.slurm_job);
  }
  std::erase_if(groups,
                [&](const auto& entry) { return !entry.second.placement && placed.contains(entry.second.slurm_job); });
}

}  // namespace

std::optional<Placement> placement_of(std::string_view cgroup_path) {
  Placement found;
  std::string_view parent;
  bool in_kubernetes = false;
  for (const std::string_view name : words(cgroup_path, "/")) {
    found.path.append("/").append(name);
    found.is_user_made = found.is_user_made || name == "user.slice";
    in_kubernetes = in_kubernetes || (!found.is_user_made && contains(name, "kubepods"));
    if (const auto job = slurm_job_in(std::exchange(parent, name), name); !job.empty() && !found.is_user_made) {
      found.runtime = Placement::Runtime::slurm;
      found.name = job;
      return found;
    }
    if (in_kubernetes && found.pod_uid.empty()) found.pod_uid = pod_in(name);
    if (const std::string_view id = container_in(name); !id.empty()) {
      found.runtime = found.pod_uid.empty() ? Placement::Runtime::container : Placement::Runtime::kubernetes;
      found.name = id;
      return found;
    }
  }
  return std::nullopt;
}

std::string slurm_job_in_title(std::string_view title) {
  constexpr std::string_view start = "slurmstepd: [";
  if (!title.starts_with(start)) return {};
  const std::string_view id = title.substr(start.size(), title.find('.') - start.size());
  return to_number<std::uint32_t>(id) ? std::string(id) : "";
}

std::optional<PodName> pod_in_log_name(std::string_view name) {
  const std::string_view bare = without_suffix(name, ".log");
  const std::size_t dash = bare.rfind('-');
  const auto parts = words(bare.substr(0, dash), "_");
  const std::string_view id = bare.substr(dash + 1);
  if (parts.size() != 3 || container_in(id).empty()) return std::nullopt;
  return PodName{printable(parts[1]), printable(parts[0]), printable(parts[2]), std::string(id)};
}

ProcessTable::ProcessTable(SystemFiles files, const CgroupHierarchy& cgroups, std::optional<ProcessKey> under, int own)
    : files_(std::move(files)), cgroups_(&cgroups), under_(under), own_(own) {}

std::map<std::string, ProcessGroup> ProcessTable::refresh() {
  const std::string memory = files_.read("/proc/meminfo").value_or("");
  is_swapping_ = size_field(memory, "SwapFree") != size_field(memory, "SwapTotal");
  for (auto& [pid, entry] : entries_) entry.is_current = entry.has_changed = false;
  for (const auto& [name, inode] : files_.list("/proc")) {
    if (const auto pid = to_number<int>(name)) read_process(*pid, inode);
  }
  std::erase_if(entries_, [](const auto& entry) { return !entry.second.is_current; });

  std::vector<Entry*> by_age;
  by_age.reserve(entries_.size());
  for (auto& [pid, entry] : entries_) by_age.push_back(&entry);
  std::ranges::sort(by_age, {}, [](const Entry* entry) { return entry->process.stat.key; });
  for (Entry* const entry : by_age) {
    const auto turn = entry->refreshes + static_cast<unsigned>(entry->process.stat.key.pid);
    const bool is_due =
        entry->refreshes < first_refreshes || entry->has_changed || turn % refreshes_between_classifications == 0;
    // A process that is exiting has no memory, and under cgroup version 1 no cgroup either.
    const bool is_exiting = entry->process.stat.resident_pages == 0;
    if (entry->refreshes == 0 || (entry->is_included && is_due && !is_exiting)) classify(*entry);
    ++entry->refreshes;
  }
  std::erase_if(by_age, [](const Entry* entry) { return !entry->is_included || entry->process.stat.dead(); });
  size_ = by_age.size();
  return group(by_age);
}

void ProcessTable::read_process(int pid, std::uint64_t inode) {
  Entry& entry = entries_[pid];
  entry.is_current =
      entry.refreshes > 0 && entry.inode == inode && (!entry.is_included || update_size_only(pid, entry));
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
bool ProcessTable::update_size_only(int pid, Entry& entry) const {
  const bool is_due = entry.refreshes < first_refreshes ||
                      (entry.refreshes + static_cast<unsigned>(pid)) % refreshes_between_full_reads == 0;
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
  return found != entries_.end() && found->second.refreshes > 0 ? &found->second : nullptr;
}

void ProcessTable::classify(Entry& entry) {
  const ProcessStat& stat = entry.process.stat;
  const Entry* const parent = parent_of(entry);
  if (entry.refreshes == 0) {
    const bool is_ours = stat.key.pid == own_ || stat.parent == own_;
    const bool is_below = parent != nullptr && (parent->is_included || parent->process.stat.key == under_);
    entry.is_included = !stat.is_kernel && !is_ours && (!under_ || is_below);
    if (!entry.is_included) return;
  }
  entry.cgroup = cgroups_->location_of(stat.key.pid);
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
  if (is_session_host(stat) && (!entry.root || entry.root == stat.key || entry.refreshes < first_refreshes)) {
    entry.root.reset();
  } else if (!entry.root || entry.root == stat.key) {
    const bool joins = entry.refreshes == 0 && parent != nullptr && parent->root &&
                       parent->process.stat.key != under_ &&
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
  // The pid is from the watcher's own PID namespace, and must be translated.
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
  // Any process can name itself oomcast, so a watcher counts only for the processes of its own user.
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
    // A watcher of init or sshd forecasts the sum of all jobs, which does not help any single job.
    const Entry* const parent = watched.contains(stat.parent) ? parent_of(*entry) : nullptr;
    if (parent != nullptr && parent->process.counters.user == counters.user &&
        (!is_session_host(parent->process.stat) || parent->group_name() == name))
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
  drop_separate_slurmstepd(groups);
  return groups;
}

}  // namespace oomcast::collect
