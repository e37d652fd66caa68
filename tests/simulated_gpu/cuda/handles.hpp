#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

namespace simulated_gpu {

/// A handle with nothing behind it, so that there is nothing to leak or to destroy. Small numbers name default streams.
template <typename Handle>
Handle new_handle() {
  static std::atomic<std::uintptr_t> next = 0x1000;
  return std::bit_cast<Handle>(next += 0x10);
}

}  // namespace simulated_gpu
