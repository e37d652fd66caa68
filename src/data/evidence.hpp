// The places where a job allocates, each kept once however many processes have it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "data/finding.hpp"
#include "data/forecast.hpp"
#include "data/series.hpp"

namespace oomcast {

/// Numbers distinct values in order of arrival, up to a bound.
template <typename Value, std::size_t Most>
class Interner {
 public:
  using Id = std::uint32_t;

  Interner() = default;
  Interner(const Interner&) = delete;
  Interner& operator=(const Interner&) = delete;
  ~Interner() = default;

  /// Empty if the value is new and there is no room.
  std::optional<Id> id_of(Value value) {
    if (const auto known = ids_.find(value); known != ids_.end()) return known->second;
    if (values_.size() == Most) return std::nullopt;
    const auto place = ids_.emplace(std::move(value), static_cast<Id>(values_.size())).first;
    values_.push_back(&place->first);
    return place->second;
  }

  const Value& operator[](Id id) const { return *values_.at(id); }

 private:
  std::map<Value, Id> ids_;
  std::vector<const Value*> values_;
};

using FrameId = std::uint32_t;
using StackId = std::uint32_t;
using SiteId = std::uint32_t;

enum class Origin : std::uint8_t {
  heap,
  grown,  ///< A large block that realloc has made larger, such as a list's.
  mapping,
  shared_mapping,
  arena,              ///< A mapping that Python carves small objects from.
  object,             ///< A small Python object. Its bytes are also those of an arena.
  recyclable_object,  ///< One that may have passed through a free list, and so belong to another line by now.
};

constexpr bool is_small_object(Origin origin) {
  return origin == Origin::object || origin == Origin::recyclable_object;
}

struct Site {
  Origin origin = Origin::heap;
  bool by_new_thread = false;
  StackId native = 0;
  StackId python = 0;

  friend auto operator<=>(const Site&, const Site&) = default;
};

/// A job that makes code without end cannot make this grow without end.
struct SiteCatalog {
  /// The empty stack is always there, as number 0.
  SiteCatalog() { stacks.id_of({}); }

  Interner<Frame, 32768> frames;
  Interner<std::vector<FrameId>, 32768> stacks;  ///< Innermost first.
  Interner<Site, 65536> sites;
};

// What is gathered to explain growth of host memory.

/// A sample of the probe stands for about this much, so a sum of n samples is off by about 1 / sqrt(n) of itself.
inline constexpr Bytes sample_weight = 512_KiB;

/// The live bytes of one site, over all processes.
struct SiteUsage {
  Bytes live;
  int processes = 0;
  int heaviest_pid = 0;
  Bytes heaviest;
};

struct HostEvidence {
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
inline std::vector<Gauge> kinds_in(const HostEvidence& evidence) {
  const Bytes unshared = at_least_zero(evidence.used - evidence.shared);
  const Bytes copied = std::clamp(evidence.copied, Bytes(), unshared);
  return {{host_memory, "private_bytes", (unshared - copied).count()},
          {host_memory, "copied_bytes", copied.count()},
          {host_memory, "shared_bytes", evidence.shared.count()}};
}

}  // namespace oomcast
