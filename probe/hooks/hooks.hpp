// What the rest of the probe needs from the hooks.
#pragma once

#include <sys/types.h>

#include <cstddef>

#define OOMCAST_HOOK extern "C" __attribute__((visibility("default")))

namespace oomcast::probe {

/// These look up the real functions as the process starts. Later, dlsym could deadlock on the loader's lock.
void resolve_heap_functions();
void resolve_mapping_functions();
void resolve_loader_hook();
void resolve_exec_functions();
void resolve_shell_functions();
void resolve_system_call_functions();
void resolve_environment_functions();

/// Before `main`, in a process that has Python, given the process's arguments.
void offer_hook_to_python(char** arguments);

/// An address in the code of the allocator behind the hooks.
const void* allocator_code();

void* raw_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset);

/// Starts to sample small Python objects, if the watcher asks for that. The caller holds the GIL.
void consider_sampling_objects();

}  // namespace oomcast::probe
