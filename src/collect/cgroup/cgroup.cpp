#include "collect/cgroup/cgroup.hpp"

#include <algorithm>
#include <filesystem>
#include <initializer_list>

#include "base/text.hpp"
#include "collect/slurm/slurm.hpp"

namespace oomcast::collect {
namespace {

Bytes sum_of(std::string_view stat, std::initializer_list<std::string_view> keys) {
  Bytes sum;
  for (const std::string_view key : keys) sum += size_field(stat, key).value_or(Bytes());
  return sum;
}

/// Version 1 writes "no limit" as a number near 2^63.
std::optional<Bytes> finite(std::optional<Bytes> size) { return size && *size < largest_size ? size : std::nullopt; }

using Location = CgroupHierarchy::Location;

bool lists_memory(std::string_view controllers) { return std::ranges::count(words(controllers, ","), "memory") > 0; }

/// Lines are `ID:CONTROLLERS:PATH`. Where both versions are mounted, memory belongs to version 1 if it is named there.
std::optional<Location> find_membership(std::string_view text) {
  std::optional<Location> unified;
  for (const std::string_view line : words(text, "\n")) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string path(line.substr(second + 1));
    if (lists_memory(line.substr(first + 1, second - first - 1))) return Location{false, path};
    if (line.starts_with("0::")) unified = Location{true, path};
  }
  return unified;
}

/// The kernel shows what is outside our cgroup namespace as `/../name`.
bool is_outside_namespace(std::string_view path) { return path == "/.." || path.starts_with("/../"); }

/// A cgroup limit up to this multiple of the allocation is taken to be set by Slurm, since a cluster may allow some
/// extra memory (AllowedRAMSpace).
constexpr double slurm_slack = 1.5;

}  // namespace

std::optional<Cgroup> Cgroup::of(const SystemFiles& files, int pid) {
  const CgroupHierarchy hierarchy(files);
  const auto location = hierarchy.location_of(pid);
  return location ? hierarchy.group_at(*location) : std::nullopt;
}

Cgroup::Cgroup(SystemFiles files, bool is_v2, std::string mount, const std::string& below_mount)
    : files_(std::move(files)), is_v2_(is_v2), folders_{std::move(mount)} {
  for (const std::string_view name : words(below_mount, "/"))
    folders_.push_back(folders_.back() + "/" + std::string(name));
  std::ranges::reverse(folders_);
}

std::vector<HostLimit> Cgroup::bounds(Bytes swap_free) const {
  // A group's swap is limited by every ancestor, also by one that has no limit on memory.
  for (const std::string& folder : folders_) {
    if (const auto most = is_v2_ && swap_free > Bytes() ? read_size(folder, "memory.swap.max") : std::nullopt) {
      swap_free =
          std::min(swap_free, at_least_zero(*most - read_size(folder, "memory.swap.current").value_or(Bytes())));
    }
  }
  std::vector<HostLimit> found;
  for (const std::string& folder : folders_) {
    if (auto bound = is_v2_ ? limit_v2(folder, swap_free) : limit_v1(folder, swap_free))
      found.emplace_back(std::move(*bound)).folder = folder;
  }
  return found;
}

std::optional<HostLimit> Cgroup::limit_v2(const std::string& folder, Bytes swap_free) const {
  const auto hard = read_size(folder, "memory.max");
  const auto soft = read_size(folder, "memory.high");
  // Above `memory.high` a job is throttled to a standstill, which is no better than being killed.
  const bool throttles = soft && (!hard || *soft < *hard);
  const auto limit = throttles ? soft : hard;
  const auto current = limit ? read_size(folder, "memory.current") : std::nullopt;
  if (!limit || !current) return std::nullopt;
  // The key `file` is not used, because it includes shared memory, which cannot be dropped like page cache.
  const std::string stat = files_.read(folder + "/memory.stat").value_or("");
  const Bytes held = at_least_zero(*current - sum_of(stat, {"active_file", "inactive_file", "slab_reclaimable"}));
  return HostLimit{describe(folder) + (throttles ? ", memory.high" : ""), *limit,
                   at_least_zero(*limit - held) + swap_free};
}

std::optional<HostLimit> Cgroup::limit_v1(const std::string& folder, Bytes swap_free) const {
  auto limit = finite(read_size(folder, "memory.limit_in_bytes"));
  const bool is_top = folder == folders_.back();
  if (!limit && !is_top) return std::nullopt;
  const std::string stat = files_.read(folder + "/memory.stat").value_or("");
  // A container cannot see its ancestors. Their limits show only in this key of the topmost visible group.
  if (const auto inherited = finite(size_field(stat, "hierarchical_memory_limit")); is_top && inherited)
    limit = inherited;
  const auto usage = limit ? read_size(folder, "memory.usage_in_bytes") : std::nullopt;
  if (!limit || !usage) return std::nullopt;

  const Bytes cache = sum_of(stat, {"total_active_file", "total_inactive_file"});
  Bytes headroom = at_least_zero(*limit - at_least_zero(*usage - cache)) + swap_free;
  const auto with_swap = finite(size_field(stat, "hierarchical_memsw_limit"));
  if (const auto usage_with_swap = with_swap ? read_size(folder, "memory.memsw.usage_in_bytes") : std::nullopt;
      with_swap && usage_with_swap) {
    headroom = std::min(headroom, at_least_zero(*with_swap - at_least_zero(*usage_with_swap - cache)));
  }
  return HostLimit{describe(folder), *limit, headroom};
}

std::optional<double> Cgroup::oom_kills() const {
  // In version 2 a leaf may lack the memory controller. Its kills are then counted by the nearest ancestor with one.
  for (const std::string& folder : folders_) {
    if (const auto kills = kills_in(folder)) return kills;
  }
  return std::nullopt;
}

std::optional<double> Cgroup::kills_in(const std::string& folder) const {
  return field(files_.read(folder + (is_v2_ ? "/memory.events" : "/memory.oom_control")).value_or(""), "oom_kill");
}

std::optional<Bytes> Cgroup::shared_memory() const {
  return size_field(files_.read(folder() + "/memory.stat").value_or(""), "shmem");
}

std::optional<Cgroup::Charge> Cgroup::charge() const {
  const std::string stat = files_.read(folder() + "/memory.stat").value_or("");
  const auto anonymous = size_field(stat, is_v2_ ? "anon" : "total_rss");
  if (!anonymous) return std::nullopt;
  const auto swap = is_v2_ ? read_size(folder(), "memory.swap.current") : size_field(stat, "total_swap");
  return Charge{*anonymous + swap.value_or(Bytes()), sum_of(stat, {is_v2_ ? "shmem" : "total_shmem"})};
}

std::vector<int> Cgroup::members() const {
  const std::string text = files_.read(folder() + "/cgroup.procs").value_or("");
  std::vector<int> pids;
  for (const std::string_view word : words(text)) pids.push_back(to_number<int>(word).value_or(0));
  return pids;
}

std::optional<Bytes> Cgroup::read_size(const std::string& folder, std::string_view name) const {
  const auto number = files_.read_number(folder + "/" + std::string(name));
  return number ? std::optional(Bytes(*number)) : std::nullopt;
}

std::string Cgroup::describe(const std::string& folder) const {
  const std::string name = printable(folder.substr(folders_.back().size()));
  return name.empty() ? "the container's cgroup" : "cgroup " + name;
}

CgroupHierarchy::CgroupHierarchy(SystemFiles files) : files_(std::move(files)) {
  const std::string table = files_.read("/proc/self/mountinfo").value_or("");
  for (const std::string_view line : words(table, "\n")) {
    // ID PARENT DEVICE ROOT MOUNT OPTIONS... - TYPE SOURCE SUPER_OPTIONS
    const auto parts = words(line, " ");
    if (parts.size() < 10) continue;
    const std::string_view type = parts[parts.size() - 3];
    if (type == "cgroup2" || (type == "cgroup" && lists_memory(parts.back())))
      mounts_.push_back({type == "cgroup2", std::string(parts[3] == "/" ? "" : parts[3]), std::string(parts[4])});
  }
  const auto host = std::ranges::find_if(mounts_, [&](const Mount& mount) {
    if (is_outside_namespace(mount.root)) find_own_root(mount);
    return own_root_.has_value();
  });
  if (host != mounts_.end()) mounts_ = {Mount{host->is_v2, "", host->folder}};
}

/// The mount shows how deep our namespace's root is, but not its path. So this looks for the group at that depth that
/// contains this process.
void CgroupHierarchy::find_own_root(const Mount& host) {
  const auto own = find_membership(files_.read("/proc/self/cgroup").value_or(""));
  const auto levels = words(host.root, "/");
  if (!own || own->is_v2 != host.is_v2 || std::ranges::count(levels, "..") != std::ssize(levels)) return;
  std::vector<std::string> paths{""};
  for (std::size_t depth = 0; depth < levels.size(); ++depth) {
    for (const std::string& path : std::exchange(paths, {})) {
      for (const auto& entry : files_.list(host.folder + path)) paths.push_back(path + "/" + entry.name);
    }
  }
  const std::string pid = files_.read_link("/proc/self").value_or("");
  for (const std::string& path : paths) {
    const std::string members = files_.read(host.folder + path + own->path + "/cgroup.procs").value_or("");
    if (std::ranges::count(words(members), pid) > 0) own_root_ = {host.is_v2, path};
  }
}

std::optional<Location> CgroupHierarchy::location_of(int pid) const {
  auto location = find_membership(files_.read(proc_path(pid, "cgroup")).value_or(""));
  if (location && own_root_)
    location->path = std::filesystem::path(own_root_->path + location->path).lexically_normal();
  return location;
}

std::optional<Cgroup> CgroupHierarchy::group_at(const Location& location) const {
  for (const auto& [is_v2, root, folder] : mounts_) {
    // A container has only its own part of the hierarchy mounted.
    if (is_v2 == location.is_v2 && !is_outside_namespace(location.path) &&
        (location.path + "/").starts_with(root + "/"))
      return Cgroup(files_, is_v2, folder, location.path.substr(root.size()));
  }
  return std::nullopt;
}

std::optional<HostLimit> tightest_limit(const SystemFiles& files, const std::optional<Cgroup>& cgroup,
                                        const Environment& environment, const std::function<Bytes()>& allocation_used) {
  const std::string meminfo = files.read("/proc/meminfo").value_or("");
  const Bytes swap_free = size_field(meminfo, "SwapFree").value_or(Bytes());
  std::vector<HostLimit> bounds = cgroup ? cgroup->bounds(swap_free) : std::vector<HostLimit>();

  const auto allocation = slurm_node_memory(environment);
  if (allocation &&
      std::ranges::none_of(bounds, [&](const HostLimit& b) { return b.limit <= slurm_slack * *allocation; })) {
    bounds.push_back({.source = "Slurm's allocation",
                      .limit = *allocation,
                      .headroom = at_least_zero(*allocation - allocation_used()),
                      .is_allocation = true});
  }

  const auto total = size_field(meminfo, "MemTotal");
  const auto available = size_field(meminfo, "MemAvailable");
  if (total && available) {
    const Bytes swap = size_field(meminfo, "SwapTotal").value_or(Bytes());
    bounds.push_back(
        {swap > Bytes() ? "the machine, with swap" : "the machine", *total + swap, *available + swap_free});
  }
  if (bounds.empty()) return std::nullopt;
  return std::ranges::min(bounds, {}, &HostLimit::headroom);
}

}  // namespace oomcast::collect
