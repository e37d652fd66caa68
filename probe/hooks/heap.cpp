// The malloc family, and dlopen, which can bypass it. An allocation that is not sampled costs a subtraction and a jump.

#include <dlfcn.h>
#include <malloc.h>

#include <cerrno>
#include <cstdlib>

#include "probe/hooks/hooks.hpp"
#include "probe/stacks/modules.hpp"
#include "probe/tracker.hpp"

namespace oomcast::probe {
namespace {

using std::size_t;

template <typename... Arguments>
void* no_block(Arguments... /*unused*/) {
  errno = ENOMEM;
  return nullptr;
}
void no_free(void* /*unused*/) {}
size_t no_size(void* /*unused*/) { return 0; }
int no_aligned_block(void** /*unused*/, size_t /*unused*/, size_t /*unused*/) { return ENOMEM; }

using Malloc = Next<"malloc", no_block<size_t>>;
using Calloc = Next<"calloc", no_block<size_t, size_t>>;
using Realloc = Next<"realloc", no_block<void*, size_t>>;
using Free = Next<"free", no_free>;
using AlignedAlloc = Next<"aligned_alloc", no_block<size_t, size_t>>;
using Memalign = Next<"memalign", no_block<size_t, size_t>>;
using PosixMemalign = Next<"posix_memalign", no_aligned_block>;
using Valloc = Next<"valloc", no_block<size_t>>;
using Pvalloc = Next<"pvalloc", no_block<size_t>>;
using UsableSize = Next<"malloc_usable_size", no_size>;

/// A growing list reveals the line that fills it, but it grows by only 8 bytes for each item. So the growth of a large
/// block is sampled this many times more often than other allocations.
constexpr size_t growth_boost = 8;
constexpr size_t large_block = 32 * 1024;

/// False if the allocator lacks malloc_usable_size. libc's version would then be given blocks that it did not make.
bool can_ask_size = false;

template <typename Real, typename... Arguments>
[[gnu::noinline]] void* allocate_sampled(size_t size, Arguments... arguments) {
  const std::uint64_t bytes = weigh_block(size);
  void* const block = Real::call(arguments...);
  remember_block(block, bytes);
  return block;
}

template <typename Real, typename... Arguments>
void* allocate(size_t size, Arguments... arguments) {
  if (block_passes(size)) [[likely]]
    return Real::call(arguments...);
  return allocate_sampled<Real>(size, arguments...);
}

[[gnu::noinline]] int align_sampled(void** result, size_t alignment, size_t size) {
  const std::uint64_t bytes = weigh_block(size);
  const int error = PosixMemalign::call(result, alignment, size);
  if (error == 0) remember_block(*result, bytes);
  return error;
}

[[gnu::noinline]] void free_maybe_sampled(void* block) {
  forget(key_of(block, Tag::block));
  Free::call(block);
}

/// Only the added bytes count as allocated. Otherwise a string that grows by one byte at a time would be sampled at
/// every step. The block keeps its weight, less the share that is cut off if it shrinks.
void* reallocate(void* old, size_t size) {
  if (old == nullptr) return allocate<Realloc>(size, old, size);
  const size_t old_size = can_ask_size ? UsableSize::call(old) : 0;
  const Sample before = release(key_of(old, Tag::block));
  void* const block = Realloc::call(old, size);
  if (block == nullptr) {
    if (size != 0) remember(key_of(old, Tag::block), before.site, before.bytes);
    return nullptr;
  }

  SiteId site = before.site;
  std::uint64_t bytes = can_ask_size ? before.bytes : 0;
  const size_t new_size = can_ask_size ? UsableSize::call(block) : size;
  if (new_size > old_size) {
    const bool is_large = old_size >= large_block;
    const size_t added = new_size - old_size;
    const size_t counted = is_large ? added * growth_boost : added;
    if (const std::uint64_t more = thread.sampler.passes(counted) ? 0 : weigh(added, counted)) {
      site = current_site(is_large ? wire::Origin::grown : wire::Origin::heap);
      bytes += more;
    }
  } else if (before) {
    // Samples with a tiny weight would fill the table.
    constexpr std::uint64_t lightest = wire::sampling_interval / growth_boost / 2;
    bytes = thread.sampler.at_least(lightest, scaled(bytes, footprint_of(new_size), footprint_of(old_size)));
  }
  if (site != 0) remember(key_of(block, Tag::block), site, bytes);
  return block;
}

void* no_library(const char* /*unused*/, int /*unused*/) { return nullptr; }
using Dlopen = Next<"dlopen", &no_library>;

}  // namespace

void resolve_heap_functions() {
  resolve_each<Free, Malloc, Calloc, Realloc, AlignedAlloc, Memalign, PosixMemalign, Valloc, Pvalloc, UsableSize>();
  can_ask_size = module_at(reinterpret_cast<const void*>(Realloc::get()))
                     .holds(address_of(reinterpret_cast<const void*>(UsableSize::get())));
}

const void* allocator_code() { return reinterpret_cast<const void*>(Malloc::get()); }

OOMCAST_HOOK void* malloc(size_t size) noexcept { return allocate<Malloc>(size, size); }
OOMCAST_HOOK void* calloc(size_t count, size_t size) noexcept { return allocate<Calloc>(count * size, count, size); }
OOMCAST_HOOK void* realloc(void* block, size_t size) noexcept { return reallocate(block, size); }
OOMCAST_HOOK void* valloc(size_t size) noexcept { return allocate<Valloc>(size, size); }
OOMCAST_HOOK void* pvalloc(size_t size) noexcept { return allocate<Pvalloc>(size, size); }

OOMCAST_HOOK void* reallocarray(void* block, size_t count, size_t size) noexcept {
  size_t total = 0;
  return __builtin_mul_overflow(count, size, &total) ? no_block() : ::realloc(block, total);
}

OOMCAST_HOOK void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return allocate<AlignedAlloc>(size, alignment, size);
}

OOMCAST_HOOK void* memalign(size_t alignment, size_t size) noexcept {
  return allocate<Memalign>(size, alignment, size);
}

OOMCAST_HOOK int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  if (block_passes(size)) [[likely]]
    return PosixMemalign::call(result, alignment, size);
  return align_sampled(result, alignment, size);
}

OOMCAST_HOOK void free(void* block) noexcept {
  if (process.live.may_hold(address_of(block))) [[unlikely]] {
    free_maybe_sampled(block);
  } else {
    Free::call(block);
  }
}

void resolve_loader_hook() { Dlopen::resolve(); }

/// The loader finds its caller by the return address, and uses the caller's search path. So this must end in a tail
/// call.
OOMCAST_HOOK void* dlopen(const char* path, int flags) noexcept {
  // A library that is loaded with RTLD_DEEPBIND calls libc's malloc directly. The heap may then grow without any
  // sampled block, which the watcher must not mistake for fragmentation.
  if ((flags & RTLD_DEEPBIND) != 0) {
    malloc_coverage = std::max(malloc_coverage.load(), wire::Coverage::some);
    process.publisher.note_coverage(malloc_coverage);
  }
  return Dlopen::call(path, flags);
}

}  // namespace oomcast::probe
