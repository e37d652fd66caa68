// What the hooks do with an allocation: pick it, remember it under its stack, and forget it when it is freed.
//
// Nothing here takes a lock, allocates or waits. So it is safe in a signal handler, across fork, and whatever locks the
// job holds. Until the probe has started, it calls nothing in libc either: another library's hook there may not be
// ready.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "probe/state.hpp"

namespace oomcast::probe {

/// The low bits of a key, where an aligned address has zeros. One address can be sampled with all three tags at once.
enum class Tag : std::uint8_t { block, page, object };

inline std::uintptr_t key_of(const void* address, Tag tag) {
  return address_of(address) | static_cast<std::uintptr_t>(tag);
}
inline Tag tag_of(std::uintptr_t key) { return static_cast<Tag>(key & 3U); }

/// To be called when `thread.sampler.passes(counted)` was false. Returns how many bytes an allocation of `size` stands
/// for, or 0 if it is not to be sampled. Counting more than its size makes an allocation more likely to be picked.
std::uint64_t weigh(std::size_t size, std::size_t counted);

/// The site of the calling thread's present stack.
SiteId current_site(wire::Origin origin);

/// Does nothing if `site` or `bytes` is 0.
void remember(std::uintptr_t key, SiteId site, std::uint64_t bytes);

/// Must come before the memory is given back, or another thread could be given the same address in between.
Sample forget(std::uintptr_t key);

/// Forgets the keys with `tag` from `first` up to `end`, by going through the whole table.
void forget_all(Tag tag, std::uintptr_t first = 0, std::uintptr_t end = UINTPTR_MAX);

/// `forget`, behind the fast path of every kind of free.
inline Sample release(std::uintptr_t key) {
  if (process.live.may_hold(key)) [[unlikely]]
    return forget(key);
  return {};
}

/// If `key` has a sample, moves it to the site that `change` returns for its current site. The block's owner may be
/// freeing it at the same time.
void relabel(std::uintptr_t key, wire::SiteKey (*change)(wire::SiteKey));

std::int64_t monotonic_ms();

/// Seeds this thread's sampler. It is called at the thread's first allocation, and again in a forked child.
void init_thread();

/// The fast path adds this to a block's size, so that tiny blocks are sampled in proportion to the space they take.
inline constexpr std::size_t block_overhead = 16;

/// The space that a block takes in glibc's heap. Without the overhead, a leak of tiny blocks would mostly look like
/// fragmentation.
inline std::size_t footprint_of(std::size_t size) { return std::max<std::size_t>(32, (size + 8 + 15) / 16 * 16); }

inline bool block_passes(std::size_t size) { return thread.sampler.passes(size + block_overhead); }
inline std::uint64_t weigh_block(std::size_t size) { return weigh(footprint_of(size), size + block_overhead); }

inline void remember_block(const void* block, std::uint64_t bytes) {
  if (block != nullptr && bytes != 0) remember(key_of(block, Tag::block), current_site(wire::Origin::heap), bytes);
}

}  // namespace oomcast::probe
