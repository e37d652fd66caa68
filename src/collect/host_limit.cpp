#include "collect/host_limit.hpp"

#include <algorithm>

#include "collect/slurm.hpp"

namespace oomcast::collect {
namespace {

/// A cgroup limit up to this multiple of the allocation is Slurm's own: sites may allow some slack (AllowedRAMSpace).
constexpr double slurm_slack = 1.5;

}  // namespace

std::optional<Bound> tightest_bound(const SystemFiles& files, const std::optional<Cgroup>& cgroup,
                                    const Environment& environment, const std::function<Bytes()>& allocation_used) {
  const std::string meminfo = files.read("/proc/meminfo").value_or("");
  const Bytes swap_free = size_field(meminfo, "SwapFree").value_or(Bytes());
  std::vector<Bound> bounds = cgroup ? cgroup->bounds(swap_free) : std::vector<Bound>();

  const auto allocation = slurm_node_memory(environment);
  if (allocation &&
      std::ranges::none_of(bounds, [&](const Bound& b) { return b.limit <= slurm_slack * *allocation; })) {
    bounds.push_back({"Slurm's allocation", *allocation, at_least_zero(*allocation - allocation_used())});
  }

  const auto total = size_field(meminfo, "MemTotal");
  const auto available = size_field(meminfo, "MemAvailable");
  if (total && available) {
    const Bytes swap = size_field(meminfo, "SwapTotal").value_or(Bytes());
    bounds.push_back(
        {swap > Bytes() ? "the machine, with swap" : "the machine", *total + swap, *available + swap_free});
  }
  if (bounds.empty()) return std::nullopt;
  return std::ranges::min(bounds, {}, &Bound::headroom);
}

}  // namespace oomcast::collect
