#include "collect/gpu/pool_model.hpp"

#include <algorithm>
#include <utility>

namespace oomcast::collect {
namespace {

/// PyTorch's smallest segment for large tensors. Small ones have their own, whose growth says nothing of large holes.
constexpr Bytes large_segment = 20_MiB;

}  // namespace

void PoolModel::observe(const DeviceUsage& usage) {
  if (usage.framework != Source::pytorch || !usage.reserved) return;
  const Bytes reserved = *usage.reserved;
  const Bytes before = reserved_at_growth_.value_or(reserved);
  const bool has_grown = reserved >= before + large_segment;
  reserved_at_growth_ = has_grown ? reserved : std::min(before, reserved);

  // A hole may suit whatever comes next. Only when the pool grows beside it is it known not to.
  idle_private_ = usage.idle_private.value_or(Bytes());
  const Bytes idle = std::min(usage.split.value_or(Bytes()), at_least_zero(reserved - usage.high - idle_private_));
  unusable_split_ = has_grown ? idle : std::min(unusable_split_, idle);

  if (reserved < before) unmapped_ = Bytes();
  reserved_ = reserved;
  allocated_ = usage.allocated;
  least_allocated_ = std::min(least_allocated_, allocated_);
}

/// The counters and the driver are read at different moments, so they give only bounds, over two rounds.
void PoolModel::compare_with_driver(Bytes held) {
  // Some drivers list a process in a container with no memory at all.
  if (held == Bytes()) return;
  const Bytes least = at_least_zero(std::exchange(least_allocated_, allocated_) - held);
  const Bytes missing = at_least_zero(reserved_ - held);
  const Bytes most = std::max(missing, std::exchange(missing_before_, missing));
  unmapped_ = std::max(least, std::min(unmapped_, most));
}

}  // namespace oomcast::collect
