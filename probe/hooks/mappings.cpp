// mmap, munmap and mremap, for mappings that are memory rather than a view of a file on disk.
//
// Any part of a mapping can be unmapped, so mappings are sampled by address. The address space is divided into cells of
// one sampling interval. Each cell has one point at a fixed pseudo-random address, and a mapping's samples are the
// points that it covers.
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <bit>
#include <cstdarg>
#include <optional>

#include "probe/hooks/hooks.hpp"
#include "probe/stacks/modules.hpp"
#include "probe/stacks/python.hpp"
#include "probe/tracker.hpp"

namespace oomcast::probe {

void* raw_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) {
  return reinterpret_cast<void*>(::syscall(SYS_mmap, address, size, protection, flags, file, offset));
}

namespace {

/// `MREMAP_DONTUNMAP`, which older headers lack.
constexpr int keeps_old_range = 4;

int raw_munmap(void* address, std::size_t size) { return static_cast<int>(::syscall(SYS_munmap, address, size)); }

void* raw_mremap(void* address, std::size_t old_size, std::size_t size, int flags, ...) {
  std::va_list more;
  va_start(more, flags);
  const void* const target = va_arg(more, void*);
  va_end(more);
  return reinterpret_cast<void*>(::syscall(SYS_mremap, address, old_size, size, flags, target));
}

// These are never looked up on demand. Allocators map memory as they start, and dlsym would call them recursively.
constinit auto* next_mmap = raw_mmap;
constinit auto* next_munmap = raw_munmap;
constinit auto* next_mremap = raw_mremap;

/// The allocator's own mappings are the heap, whose blocks are sampled already.
Module allocator;

/// The `Origin` of recent mappings, plus one, by address. A mapping too small for a point may yet grow by mremap.
Memo<1024> recent_origins;

constexpr std::uintptr_t cell_size = wire::sampling_interval;
constexpr std::uintptr_t smallest_page = 4096;

/// To stay under this number, a large mapping uses only the point of every second cell, or every fourth, and so on.
constexpr std::uintptr_t most_points = 256;

struct Range {
  Range(const void* address, std::size_t size)
      : first(address_of(address)), end(first + (size + smallest_page - 1) / smallest_page * smallest_page) {}

  [[nodiscard]] std::uintptr_t cells() const { return (end - first) / cell_size; }

  template <typename Visit>
  void for_each_point(std::uintptr_t stride, const Visit& visit) const {
    for (std::uintptr_t cell = first / cell_size / stride * stride; cell <= end / cell_size; cell += stride) {
      const std::uintptr_t point = cell * cell_size + mix(2, cell) % cell_size / smallest_page * smallest_page;
      if (point >= first && point < end) visit(point | static_cast<std::uintptr_t>(Tag::page));
    }
  }

  std::uintptr_t first;
  std::uintptr_t end;
};

/// Returns the site of one of the points, if there was any.
SiteId forget_range(const Range& range) {
  // The kernel refuses such a call, and the memory stays.
  if (range.first % smallest_page != 0 || range.end <= range.first || process.live.size() == 0) return 0;
  SiteId site = 0;
  if (range.cells() > 16 * LiveTable::capacity) {
    forget_all(Tag::page, range.first, range.end);
  } else {
    range.for_each_point(1, [&](std::uintptr_t key) {
      if (const Sample sample = release(key)) site = sample.site;
    });
  }
  return site;
}

void remember_range(const Range& range, wire::Origin origin, SiteId site = 0) {
  const std::uintptr_t stride = std::max(std::bit_ceil(range.cells() / most_points + 1), 1UL << process.thinnings);
  range.for_each_point(stride, [&](std::uintptr_t key) {
    if (site == 0) site = current_site(origin);
    remember(key, site, stride * cell_size);
  });
}

/// /dev is a tmpfs too, but /dev/zero is its only device that maps host memory. A GPU's device files map the card.
bool is_in_memory(int file) {
  const KeepErrno keep;
  struct stat status{};
  if (::syscall(SYS_fstat, file, &status) != 0) return false;
  if (S_ISCHR(status.st_mode)) return status.st_rdev == makedev(1, 5);
  struct statfs system{};
  return S_ISREG(status.st_mode) && ::syscall(SYS_fstatfs, file, &system) == 0 && system.f_type == TMPFS_MAGIC;
}

std::optional<wire::Origin> origin_of(std::uintptr_t caller, std::size_t size, int protection, int flags, int file) {
  // A mapping that cannot be written to only reserves address space.
  if ((protection & PROT_WRITE) == 0 || allocator.holds(caller)) return std::nullopt;
  const bool anonymous = (flags & MAP_ANONYMOUS) != 0;
  if ((flags & MAP_SHARED) != 0) {
    return anonymous || is_in_memory(file) ? std::optional(wire::Origin::shared_mapping) : std::nullopt;
  }
  // Python maps and unmaps the same address for each call that crosses the end of its frames' mapping. If that address
  // had a point, every such call would be sampled, and their stacks would soon fill the tables.
  if (!anonymous || python.maps_frames(caller, size)) return std::nullopt;
  return python.maps_arena(caller, size) ? wire::Origin::arena : wire::Origin::mapping;
}

void note_origin(const void* address, std::optional<wire::Origin> origin) {
  recent_origins.keep(mix(3, address_of(address)), origin ? static_cast<std::uint32_t>(*origin) + 1 : 0);
}

void* map(const void* caller, void* address, std::size_t size, int protection, int flags, int file, off_t offset) {
  void* const mapped = next_mmap(address, size, protection, flags, file, offset);
  if (mapped == MAP_FAILED || !process.publisher.is_open()) return mapped;
  const Range range(mapped, size);
  if ((flags & MAP_FIXED) != 0) forget_range(range);
  const auto origin = origin_of(address_of(caller), size, protection, flags, file);
  note_origin(mapped, origin);
  if (origin) remember_range(range, *origin);
  if (origin == wire::Origin::arena) consider_sampling_objects();
  return mapped;
}

void* remap(void* address, std::size_t old_size, std::size_t size, int flags, void* target) {
  const Range old_range(address, old_size);
  const SiteId old_site = forget_range(old_range);
  const std::uint32_t known =
      old_site != 0 ? process.publisher.key_of(old_site).origin + 1U : recent_origins.find(mix(3, address_of(address)));
  const auto origin = known != 0 ? std::optional(static_cast<wire::Origin>(known - 1)) : std::nullopt;
  void* const mapped = next_mremap(address, old_size, size, flags, target);
  if (!process.publisher.is_open()) return mapped;
  if (mapped == MAP_FAILED) {
    if (origin && old_site != 0) remember_range(old_range, *origin, old_site);
    return mapped;
  }
  if ((flags & MREMAP_FIXED) != 0) forget_range({mapped, size});
  note_origin(mapped, origin);
  if (origin) remember_range({mapped, size}, *origin, size > old_size ? 0 : old_site);
  return mapped;
}

}  // namespace

void resolve_mapping_functions() {
  resolve_into(next_mmap, "mmap");
  resolve_into(next_munmap, "munmap");
  resolve_into(next_mremap, "mremap");
  allocator = module_at(allocator_code());
}

OOMCAST_HOOK void* mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) noexcept {
  return map(__builtin_return_address(0), address, size, protection, flags, file, offset);
}

OOMCAST_HOOK void* mmap64(void* address, std::size_t size, int protection, int flags, int file, off_t offset) noexcept {
  return map(__builtin_return_address(0), address, size, protection, flags, file, offset);
}

OOMCAST_HOOK int munmap(void* address, std::size_t size) noexcept {
  wait_for_python_walkers();
  forget_range({address, size});
  return next_munmap(address, size);
}

OOMCAST_HOOK void* mremap(void* address, std::size_t old_size, std::size_t size, int flags, ...) noexcept {
  std::va_list more;
  va_start(more, flags);
  void* const target = (flags & (MREMAP_FIXED | keeps_old_range)) != 0 ? va_arg(more, void*) : nullptr;
  va_end(more);
  return remap(address, old_size, size, flags, target);
}

}  // namespace oomcast::probe
