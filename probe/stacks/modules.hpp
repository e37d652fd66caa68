// The loaded file that an address is in.
#pragma once

#include <cstdint>

#include "probe/tables/hash.hpp"
#include "probe/wire.hpp"

namespace oomcast::probe {

struct Module {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;
  std::uintptr_t bias = 0;         ///< What is added to an address in the file.
  std::uintptr_t frame_index = 0;  ///< Its `.eh_frame_hdr`, or 0.
  const char* name = nullptr;      ///< Null if it has not been looked up yet.

  /// Differs for another file that is later loaded at the same place.
  [[nodiscard]] std::uint64_t identity() const { return mix(end ^ frame_index << 16U, first); }

  [[nodiscard]] bool holds(std::uintptr_t address) const { return address >= first && address < end; }
};

void find_loader_functions();

/// The result is empty if `address` is in no file. This never takes the loader's lock, because a job would deadlock if
/// its callback for dl_iterate_phdr waits for the GIL.
Module module_at(const void* address);

void note_program_path();

/// `address` as a file and an offset, which are valid outside this process.
wire::NativeFrame frame_in(const Module& module, std::uintptr_t address);

}  // namespace oomcast::probe
