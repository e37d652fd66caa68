#pragma once

#include <optional>

#include "core/hook_report.hpp"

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

}  // namespace oomcast::collect
