// The loaded file that an address is in.
#pragma once

#include <cstdint>

#include "probe/wire.hpp"

struct link_map;

namespace oomcast::probe {

struct Module {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
  const link_map* link = nullptr;  ///< Null if the address is in no file.
  std::uint64_t identity = 0;      ///< Differs for another file that is later loaded at the same place.

  [[nodiscard]] bool holds(std::uintptr_t address) const { return address >= first && address < end; }
};

/// Asking the loader without its lock takes glibc 2.35. With the lock, a job whose callback for dl_iterate_phdr waits
/// for the GIL would deadlock, so a probe built for an older glibc finds no module, and takes no native stack.
Module module_at(const void* address);

void note_program_path();

/// `address` in terms that hold outside this process.
wire::NativeFrame frame_in(const Module& module, std::uintptr_t address);

}  // namespace oomcast::probe
