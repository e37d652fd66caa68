// The evidence from which the growth of host memory is explained, and the sites at which a job allocates.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/digest.hpp"
#include "data/finding.hpp"
#include "data/forecast.hpp"
#include "data/series.hpp"

namespace oomcast {

using FrameId = std::uint32_t;
using StackId = std::uint32_t;
using SiteId = std::uint32_t;

/// How the memory of a site was obtained.
enum class Origin : std::uint8_t {
  heap,
  grown,  ///< A large block that realloc has made larger, such as a list's.
  mapping,
  shared_mapping,
  arena,              ///< A mapping from which Python allocates small objects.
  object,             ///< A small Python object. Its bytes are also those of an arena.
  recyclable_object,  ///< A small object that Python reuses through a free list, perhaps for another line.
};

template <>
inline constexpr auto names<Origin> =
    name_list("heap", "grown", "mapping", "shared-mapping", "arena", "object", "recyclable-object");

constexpr bool is_small_object(Origin origin) {
  return origin == Origin::object || origin == Origin::recyclable_object;
}

/// A place at which a job allocates memory: a native stack together with a Python stack.
struct Site {
  Origin origin = Origin::heap;
  bool by_new_thread = false;
  StackId native = 0;
  StackId python = 0;

  friend auto operator<=>(const Site&, const Site&) = default;
};

inline std::uint64_t digest_of(const Frame& frame) {
  const std::array<std::size_t, 4> numbers{frame.offset, static_cast<std::size_t>(frame.line), frame.module.size(),
                                           frame.function.size()};
  return Digest().add(std::as_bytes(std::span(numbers))).add(frame.module).add(frame.function).add(frame.file).value();
}

inline std::uint64_t digest_of(const std::vector<FrameId>& stack) {
  return Digest().add(std::as_bytes(std::span(stack))).value();
}

inline std::uint64_t digest_of(const Site& site) {
  return digest_of(
      std::vector{static_cast<FrameId>(site.origin), site.by_new_thread ? 1U : 0U, site.native, site.python});
}

/// Gives distinct values the numbers 0, 1, 2 and so on, up to `Most`. The collector's interner numbers the values, and
/// passes them to the analyzer's interner, which looks them up. The collector needs to keep only their 64-bit digests.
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

  /// Moves out the values that were numbered since the last call. They cannot be looked up here afterwards.
  std::vector<Value> take_new() { return std::exchange(values_, {}); }

  /// Adds the result of another interner's `take_new`.
  void append(std::span<const Value> values) {
    values = values.first(std::min(values.size(), Most - values_.size()));
    values_.insert(values_.end(), values.begin(), values.end());
  }

  const Value& operator[](Id id) const { return values_.at(id); }

 private:
  std::unordered_map<std::uint64_t, Id> ids_;
  std::vector<Value> values_;
};

/// The new entries of a catalog, in the order of their numbers.
struct NewSites {
  std::vector<Frame> frames;
  std::vector<std::vector<FrameId>> stacks;
  std::vector<Site> sites;

  [[nodiscard]] bool empty() const { return frames.empty() && stacks.empty() && sites.empty(); }
};

/// Keeps each site once, however many processes have it. The bounds are for jobs that keep generating new code.
struct SiteCatalog {
  /// The empty stack is always there, as number 0.
  SiteCatalog() { stacks.id_of({}); }

  NewSites take_new() {
    NewSites added{frames.take_new(), stacks.take_new(), sites.take_new()};
    std::erase(added.stacks, std::vector<FrameId>());  // Every catalog has the empty stack already.
    return added;
  }

  void append(const NewSites& added) {
    frames.append(added.frames);
    stacks.append(added.stacks);
    sites.append(added.sites);
  }

  Interner<Frame, 32768> frames;
  Interner<std::vector<FrameId>, 32768> stacks;  ///< Innermost first.
  Interner<Site, 65536> sites;
};

/// One sample of the probe represents about this much, so a sum of n samples has a relative error of 1 / sqrt(n).
inline constexpr Bytes sample_weight = 512_KiB;

/// The live bytes of one site, over all processes.
struct SiteUsage {
  Bytes live;
  int processes = 0;
  int heaviest_pid = 0;  ///< The process with the most live bytes at this site.
  Bytes heaviest;        ///< The live bytes of that process.
};

struct HostEvidence {
  Seconds time{};
  Bytes used;            ///< All the memory that the kernel charges to the job.
  Bytes shared;          ///< The part of `used` that is shared memory.
  Bytes copied;          ///< The pages that forked workers have copied from their parent.
  int most_threads = 0;  ///< The highest number of threads in one process.

  // How much the mappings of the running processes have grown since each was first seen.
  Bytes heap_added;
  Bytes probed_heap_added;  ///< Only in the processes in which the probe sees every allocation.
  Bytes anonymous_added;

  Bytes in_dev_shm;  ///< The part of `shared` that is in /dev/shm.

  std::set<int> probed;  ///< The pids that have the probe.
  std::map<SiteId, SiteUsage> sites;
};

/// The job's host memory by its kind, as gauges that add up to `used`.
inline std::vector<Gauge> gauges_by_kind(const HostEvidence& evidence) {
  const Bytes unshared = at_least_zero(evidence.used - evidence.shared);
  const Bytes copied = std::clamp(evidence.copied, Bytes(), unshared);
  return {{host_memory, "private_bytes", (unshared - copied).count()},
          {host_memory, "copied_bytes", copied.count()},
          {host_memory, "shared_bytes", evidence.shared.count()}};
}

}  // namespace oomcast
