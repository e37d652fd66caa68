// Finds modules where glibc is older than 2.35, and has no way to ask without its lock.
//
// The loader's list is read as a debugger reads it. Another thread may be changing it, so every entry is checked before
// it is used, and a module is believed only if its own ELF header says that it holds the address.
#pragma once

#include "probe/stacks/modules.hpp"

namespace oomcast::probe {

void find_link_maps();

/// The module has no name yet.
Module search_link_maps(std::uintptr_t address);

/// Empty for the program itself.
const char* name_in_link_maps(const Module& module);

}  // namespace oomcast::probe
