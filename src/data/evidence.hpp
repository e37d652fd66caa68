// What is gathered to explain the growth of host memory, and the places where a job allocates.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "data/finding.hpp"
#include "data/forecast.hpp"
#include "data/series.hpp"

namespace oomcast {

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

template <>
inline constexpr auto names<Origin> =
    name_list("heap", "grown", "mapping", "shared-mapping", "arena", "object", "recyclable-object");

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

std::uint64_t digest_of(const Frame& frame);
std::uint64_t digest_of(const std::vector<FrameId>& stack);
std::uint64_t digest_of(const Site& site);

/// Gives distinct values the numbers 0, 1, 2 and so on, up to a bound. It recognises a value by its 64-bit digest, so
/// the collector, which only numbers values, can hand them on to the analyzer, which only looks them up.
template <typename Value, std::size_t Most>
class Interner {
 public:
  using Id = std::uint32_t;

  /// Empty if the value is new and there is no room.
  std::optional<Id> id_of(Value value) {
    const std::uint64_t digest = digest_of(value);
    if (const auto known = ids_.find(digest); known != ids_.end()) return known->second;
    if (ids_.size() == Most) return std::nullopt;
    values_.push_back(std::move(value));
    return ids_.emplace(digest, static_cast<Id>(ids_.size())).first->second;
  }

  /// Gives away the values that were numbered since the last call. They cannot be looked up here afterwards.
  std::vector<Value> take_new() { return std::exchange(values_, {}); }

  /// Takes what another interner has given away.
  void append(std::span<const Value> values) {
    values = values.first(std::min(values.size(), Most - values_.size()));
    values_.insert(values_.end(), values.begin(), values.end());
  }

  const Value& operator[](Id id) const { return values_.at(id); }

 private:
  std::unordered_map<std::uint64_t, Id> ids_;
  std::vector<Value> values_;
};

/// What has been added to a catalog, in the order of its numbers.
struct NewSites {
  std::vector<Frame> frames;
  std::vector<std::vector<FrameId>> stacks;
  std::vector<Site> sites;

  [[nodiscard]] bool empty() const { return frames.empty() && stacks.empty() && sites.empty(); }
};

/// Each site is kept once, however many processes have it. The bounds are for jobs that generate code without end.
struct SiteCatalog {
  /// The empty stack is always there, as number 0.
  SiteCatalog() { stacks.id_of({}); }

  NewSites take_new();
  void append(const NewSites& added);

  Interner<Frame, 32768> frames;
  Interner<std::vector<FrameId>, 32768> stacks;  ///< Innermost first.
  Interner<Site, 65536> sites;
};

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
