#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace oomcast::forecast {

/// Starts its blocks on a cache line. A vector that straddles two lines takes twice as long to load.
template <typename Value>
struct LineAllocator {
  using value_type = Value;
  static constexpr std::align_val_t line{64};

  static Value* allocate(std::size_t count) { return static_cast<Value*>(::operator new(count * sizeof(Value), line)); }
  static void deallocate(Value* block, std::size_t /*count*/) { ::operator delete(block, line); }

  friend bool operator==(const LineAllocator&, const LineAllocator&) = default;
};

using Floats = std::vector<float, LineAllocator<float>>;

}  // namespace oomcast::forecast
