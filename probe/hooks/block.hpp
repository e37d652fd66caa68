// How a block of the heap is counted, whichever function made it.
#pragma once

#include <algorithm>
#include <cstddef>

#include "probe/tracker.hpp"

namespace oomcast::probe {

/// What the fast path adds to a size, so that tiny blocks are picked about as often as they take room.
inline constexpr std::size_t block_overhead = 16;

/// What a block takes in glibc's heap. By sizes alone, most of a leak of tiny blocks would pass for fragmentation.
inline std::size_t footprint_of(std::size_t size) { return std::max<std::size_t>(32, (size + 8 + 15) / 16 * 16); }

inline bool block_passes(std::size_t size) { return thread.sampler.passes(size + block_overhead); }
inline std::uint64_t weigh_block(std::size_t size) { return weigh(footprint_of(size), size + block_overhead); }

inline void remember_block(const void* block, std::uint64_t bytes) {
  if (block != nullptr && bytes != 0) remember(key_of(block, Tag::block), current_site(wire::Origin::heap), bytes);
}

}  // namespace oomcast::probe
