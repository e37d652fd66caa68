// What is gathered to explain growth of host memory.
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/forecast.hpp"
#include "core/series.hpp"
#include "core/sites.hpp"

namespace oomcast {

/// A sample of the probe stands for about this much, so a sum of n samples is off by about 1 / sqrt(n) of itself.
inline constexpr Bytes sample_weight = 512_KiB;

/// The live bytes of one site, over all processes.
struct SiteUsage {
  Bytes live;
  int processes = 0;
  int heaviest_pid = 0;
  Bytes heaviest;
};

struct Evidence {
  Seconds time{};
  Bytes used;    ///< All that the kernel charges the job with.
  Bytes shared;  ///< The part of it that is shared memory.
  Bytes copied;  ///< The part that forked workers once shared with their parent.
  std::vector<ProcessUsage> processes;
  int most_threads = 0;  ///< In any one process.

  /// By how much the living processes' mappings have grown since each was first seen.
  Bytes heap_added;
  Bytes probed_heap_added;  ///< In the processes whose every site is known.
  Bytes anonymous_added;

  Bytes in_dev_shm;  ///< The part of `shared` that is in /dev/shm.

  std::set<int> probed;  ///< The pids that have the probe.
  std::map<SiteId, SiteUsage> sites;
};

/// The job's host memory by its kind, as gauges that add up to `used`.
inline std::vector<Gauge> kinds_in(const Evidence& evidence) {
  const Bytes unshared = at_least_zero(evidence.used - evidence.shared);
  const Bytes copied = std::clamp(evidence.copied, Bytes(), unshared);
  return {{"job", "private_bytes", (unshared - copied).count()},
          {"job", "copied_bytes", copied.count()},
          {"job", "shared_bytes", evidence.shared.count()}};
}

}  // namespace oomcast
