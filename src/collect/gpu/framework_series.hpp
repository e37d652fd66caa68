#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collect/gpu/gpu_attribution.hpp"
#include "data/hook_report.hpp"

namespace oomcast::collect {

/// What one process's pool on one GPU really holds and can really use, where its counters say otherwise. It does no
/// I/O.
class PoolModel {
 public:
  /// With each sample.
  void observe(const DeviceUsage& usage);

  /// With each round of the driver that says what the process holds.
  void compare_with_driver(Bytes held);

  /// Split blocks that the allocator has passed over in favour of new memory, even at the height of a step.
  [[nodiscard]] Bytes unusable_split() const { return unusable_split_; }

  /// The part of the cache that new tensors cannot have: those split blocks, and the free blocks of private pools.
  [[nodiscard]] Bytes unusable() const { return unusable_split_ + idle_private_; }

  /// What the framework counts as allocated and is not on the card, as when a server has put its model to sleep.
  [[nodiscard]] Bytes unmapped() const { return unmapped_; }

 private:
  std::optional<Bytes> reserved_at_growth_;
  Bytes unusable_split_;
  Bytes idle_private_;
  Bytes reserved_;
  Bytes allocated_;
  Bytes least_allocated_;  ///< Since the driver's last round.
  Bytes missing_before_;   ///< By how much the pool exceeded what the process held, at that round.
  Bytes unmapped_;
};

/// Puts what frameworks say of their allocators in the place of what the driver says, since a pool hides both leaks
/// and health. The driver still tells how far a pool can grow, and speaks for processes without a framework.
/// It does no I/O.
class FrameworkSeries {
 public:
  /// Takes the readings of the GPUs that a framework speaks for out of `driver`.
  void absorb(std::vector<GpuCard> cards, Observation& driver);

  /// Adds the readings of those GPUs.
  void observe(const HookStates& states, Observation& observation);

  /// Notes that the state which `observe` has just had of this process was a new one, which came at `time`.
  void note_report(int pid, Seconds time);

  /// Adds the counters as they are, also those of a process that has since ended.
  void add_gauges(const HookReport& report, Observation& observation) const;

  /// The name of the series that `device` belongs to.
  [[nodiscard]] GpuId gpu_of(int pid, const HookState& state, const DeviceUsage& device) const;

  /// The name of the GPU on which a report's allocation has failed, or empty if that cannot be told.
  [[nodiscard]] std::optional<GpuId> gpu_of(const HookReport& report, const FrameworkOom& oom) const;

  /// What processes other than `pid` held on a GPU at the driver's last round.
  [[nodiscard]] std::optional<Bytes> held_by_others(GpuId gpu, int pid) const;

  [[nodiscard]] const std::vector<GpuCard>& cards() const { return cards_; }

 private:
  struct Tenant {
    int pid = 0;
    const HookState* state = nullptr;
    DeviceUsage usage;
  };

  struct Gpu {
    std::set<SeriesId> parts;
    std::map<int, Bytes> reserved;           ///< By pid, where the framework tells.
    std::optional<Bytes> reserved_at_round;  ///< Their sum when the driver last said what is free.
    std::optional<Bytes> most_for_pools;     ///< How large that sum can become.
    std::optional<Bytes> most_before_round;  ///< The same, before the driver's latest round.
    GpuCard unconfirmed;                     ///< The round that waits to be compared with the pools.
    Seconds unconfirmed_since{};
    std::set<int> heard;  ///< Who has reported since then.
    std::map<int, PoolModel> pools;
    std::optional<Bytes> first_outside;
    bool shows_split = false;
    bool shows_outside = false;
  };

  [[nodiscard]] const GpuCard* card_of(GpuId id) const;
  void observe_gpu(GpuId id, const std::vector<Tenant>& tenants, Observation& observation);
  static std::optional<Bytes> room_for_pools(const GpuCard& card, Gpu& gpu);
  static void add_split(const Reading& whole, Gpu& gpu, Observation& observation);
  static void add_outside(const GpuCard& card, Gpu& gpu, Observation& observation);

  std::vector<GpuCard> cards_;
  std::map<GpuId, Gpu> gpus_;
};

}  // namespace oomcast::collect
