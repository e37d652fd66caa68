#include "collect/neighbour_finder.hpp"

#include <utility>

#include "collect/proc/procfs.hpp"

namespace oomcast::collect {
namespace {

/// Growth is measured over between one and two times this many searches. That spans the steps in which a pool grows,
/// and forgets a process that has finished loading.
constexpr unsigned searches_per_baseline = 8;

}  // namespace

std::optional<Neighbour> NeighbourFinder::find(const SystemFiles& files, Seconds now,
                                               const std::map<int, Bytes>& usage) {
  if (searches_ == 0) next_baseline_ = {now, usage};
  if (searches_++ % searches_per_baseline == 0) baseline_ = std::exchange(next_baseline_, {now, usage});
  if (now <= baseline_.time) return std::nullopt;

  Neighbour fastest;
  for (const auto& [pid, used] : usage) {
    const auto before = baseline_.usage.find(pid);
    const Bytes gain = before != baseline_.usage.end() ? used - before->second : used;
    if (const BytesPerSecond growth = gain / (now - baseline_.time); growth > fastest.growth)
      fastest = {.pid = pid, .growth = growth};
  }
  const auto stat = fastest.pid > 0 ? read_stat(files, fastest.pid) : std::nullopt;
  if (!stat) return std::nullopt;
  fastest.name = stat->name;
  return fastest;
}

}  // namespace oomcast::collect
