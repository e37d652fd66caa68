#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collect/gpu/gpu_collector.hpp"
#include "data/tick.hpp"

namespace oomcast::collect {

/// Corrects the counters of one process's memory pool on one GPU, to what it really holds and can use. It does no I/O.
class PoolModel {
 public:
  /// Call this for each sample.
  void observe(const DeviceUsage& usage);

  /// Call this for each poll of the driver that lists the process.
  void compare_with_driver(Bytes held);

  /// The split blocks that the allocator did not use, even at the peak of a step, although it took new memory.
  [[nodiscard]] Bytes unusable_split() const { return unusable_split_; }

  /// The part of the cache that new tensors cannot use: `unusable_split`, and the free blocks of private pools.
  [[nodiscard]] Bytes unusable() const { return unusable_split_ + idle_private_; }

  /// Memory that the framework counts as allocated but that is not on the card, as when a server puts its model to
  /// sleep.
  [[nodiscard]] Bytes unmapped() const { return unmapped_; }

 private:
  std::optional<Bytes> reserved_at_growth_;
  Bytes unusable_split_;
  Bytes idle_private_;
  Bytes reserved_;
  Bytes allocated_;
  Bytes least_allocated_;  ///< Since the driver's last poll.
  Bytes missing_before_;   ///< By how much the pool exceeded the driver's figure at that poll.
  Bytes unmapped_;
};

/// Replaces the driver's figures with the counters of the frameworks' allocators, since the driver sees only a pool and
/// not what happens inside it. The driver still gives the room that a pool has to grow, and the usage of processes
/// without a framework. It does no I/O.
class FrameworkSeries {
 public:
  /// Takes in a poll of the driver, and removes from `driver` the readings of the GPUs that a framework reports on.
  void observe_driver(std::vector<GpuCard> cards, Tick& driver);

  /// Adds the readings of the GPUs that a framework reports on.
  void observe(const HookStates& states, Tick& tick);

  /// Call this after `observe`, if the state of this process came from a new report at `time`.
  void note_report(int pid, Seconds time);

  /// Adds the uncorrected counters as gauges, even if the process has ended since.
  void add_gauges(const HookReport& report, Tick& tick) const;

  /// The GPU that `device` is, in the driver's numbering.
  [[nodiscard]] GpuId gpu_of(int pid, const HookState& state, const DeviceUsage& device) const;

  /// The GPU on which an allocation has failed, or nothing if that is not known.
  [[nodiscard]] std::optional<GpuId> gpu_of(const HookReport& report, const FrameworkOom& oom) const;

  /// The memory that processes other than `pid` held on a GPU at the driver's last poll.
  [[nodiscard]] std::optional<Bytes> held_by_others(GpuId gpu, int pid) const;

  [[nodiscard]] const std::vector<GpuCard>& cards() const { return cards_; }

 private:
  struct FrameworkProcess {
    int pid = 0;
    const HookState* state = nullptr;
    DeviceUsage usage;
  };

  struct Gpu {
    std::set<SeriesId> parts;
    std::map<int, Bytes> reserved;          ///< The size of each process's pool, if its framework reports it.
    std::optional<Bytes> reserved_at_poll;  ///< The sum of `reserved` at the driver's last poll.
    std::optional<Bytes> most_for_pools;    ///< How large that sum can become.
    std::optional<Bytes> most_before_poll;  ///< `most_for_pools` before the driver's last poll.
    GpuCard unconfirmed;                    ///< The poll that is yet to be compared with the pools.
    Seconds unconfirmed_since{};
    std::set<int> reported_since;  ///< The pids that have reported since that poll.
    std::map<int, PoolModel> pools;
    std::optional<Bytes> first_outside;
    bool has_split_series = false;
    bool has_outside_series = false;
  };

  [[nodiscard]] const GpuCard* card_of(GpuId id) const;
  void observe_gpu(GpuId id, const std::vector<FrameworkProcess>& users, Tick& tick);
  static std::optional<Bytes> room_for_pools(const GpuCard& card, Gpu& gpu);
  static void add_split(const Reading& whole, Gpu& gpu, Tick& tick);
  static void add_outside(const GpuCard& card, Gpu& gpu, Tick& tick);

  std::vector<GpuCard> cards_;
  std::map<GpuId, Gpu> gpus_;
};

}  // namespace oomcast::collect
