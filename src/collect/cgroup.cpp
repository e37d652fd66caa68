#include "collect/cgroup.hpp"

#include <algorithm>
#include <initializer_list>

#include "collect/cgroup_hierarchy.hpp"
#include "core/text.hpp"

namespace oomcast::collect {
namespace {

Bytes sum_of(std::string_view stat, std::initializer_list<std::string_view> keys) {
  Bytes sum;
  for (const std::string_view key : keys) sum += size_field(stat, key).value_or(Bytes());
  return sum;
}

/// Version 1 writes "no limit" as a number near 2^63.
std::optional<Bytes> finite(std::optional<Bytes> size) { return size && *size < largest_size ? size : std::nullopt; }

}  // namespace

std::optional<Cgroup> Cgroup::of(const SystemFiles& files, int pid) {
  const CgroupHierarchy hierarchy(files);
  const auto place = hierarchy.place_of(pid);
  return place ? hierarchy.group_at(*place) : std::nullopt;
}

Cgroup::Cgroup(SystemFiles files, bool is_v2, std::string mount, const std::string& below_mount)
    : files_(std::move(files)), is_v2_(is_v2), folders_{std::move(mount)} {
  for (const std::string_view name : words(below_mount, "/"))
    folders_.push_back(folders_.back() + "/" + std::string(name));
  std::ranges::reverse(folders_);
}

std::vector<Bound> Cgroup::bounds(Bytes swap_free) const {
  // A group's swap is limited by every ancestor, also by one that has no limit on memory.
  for (const std::string& folder : folders_) {
    if (const auto most = is_v2_ && swap_free > Bytes() ? read_size(folder, "memory.swap.max") : std::nullopt) {
      swap_free =
          std::min(swap_free, at_least_zero(*most - read_size(folder, "memory.swap.current").value_or(Bytes())));
    }
  }
  std::vector<Bound> found;
  for (const std::string& folder : folders_) {
    if (auto bound = is_v2_ ? bound_v2(folder, swap_free) : bound_v1(folder, swap_free))
      found.push_back(std::move(*bound));
  }
  return found;
}

std::optional<Bound> Cgroup::bound_v2(const std::string& folder, Bytes swap_free) const {
  const auto hard = read_size(folder, "memory.max");
  const auto soft = read_size(folder, "memory.high");
  // Above `memory.high` a job is throttled to a standstill, which is no better than being killed.
  const bool throttles = soft && (!hard || *soft < *hard);
  const auto limit = throttles ? soft : hard;
  const auto current = limit ? read_size(folder, "memory.current") : std::nullopt;
  if (!limit || !current) return std::nullopt;
  // Not `file`: that includes shared memory, which only swap can take.
  const std::string stat = files_.read(folder + "/memory.stat").value_or("");
  const Bytes held = at_least_zero(*current - sum_of(stat, {"active_file", "inactive_file", "slab_reclaimable"}));
  return Bound{describe(folder) + (throttles ? ", memory.high" : ""), *limit, at_least_zero(*limit - held) + swap_free};
}

std::optional<Bound> Cgroup::bound_v1(const std::string& folder, Bytes swap_free) const {
  auto limit = finite(read_size(folder, "memory.limit_in_bytes"));
  const bool is_top = folder == folders_.back();
  if (!limit && !is_top) return std::nullopt;
  const std::string stat = files_.read(folder + "/memory.stat").value_or("");
  // At the top, this is all that shows of the ancestors that a container cannot see.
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
  return Bound{describe(folder), *limit, headroom};
}

std::optional<double> Cgroup::oom_kills() const {
  // In version 2 a leaf may lack the memory controller. Its nearest ancestor that has it counts for it.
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

}  // namespace oomcast::collect
