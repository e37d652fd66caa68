// A process's address space, as /proc/PID/maps lists it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/units.hpp"

namespace oomcast::collect {

/// The views are into the text that it was read from.
struct MapEntry {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  std::uint64_t inode = 0;
  std::string_view name;
};

MapEntry parse_map_entry(std::string_view line);

/// How much private memory can be written to. These are sizes, not what is resident: that would take a walk of the
/// page tables.
struct MappedSizes {
  Bytes heap;  ///< glibc's: the main arena, and those of other threads.
  Bytes anonymous;
};

MappedSizes mapped_sizes(std::string_view maps);

}  // namespace oomcast::collect
