// The CPython of this process, if it has one. It is in the program itself or in libpython, and is found at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "probe/stacks/modules.hpp"
#include "probe/stacks/python_layouts.hpp"
#include "probe/wire.hpp"

namespace oomcast::probe {

/// `PyMemAllocatorEx`.
struct PythonAllocator {
  /// `PYMEM_DOMAIN_MEM` and `PYMEM_DOMAIN_OBJ`.
  static constexpr std::array small_domains{1, 2};

  void* context = nullptr;
  void* (*malloc)(void*, std::size_t) = nullptr;
  void* (*calloc)(void*, std::size_t, std::size_t) = nullptr;
  void* (*realloc)(void*, void*, std::size_t) = nullptr;
  void (*free)(void*, void*) = nullptr;

  friend bool operator==(const PythonAllocator&, const PythonAllocator&) = default;
};

template <typename Value>
Value field_at(const void* object, int offset) {
  Value value;
  std::memcpy(static_cast<void*>(&value), static_cast<const char*>(object) + offset, sizeof value);
  return value;
}

/// Written once, before `main`.
struct PythonRuntime {
  wire::Python support = wire::Python::none;
  Module module;
  std::uintptr_t evaluator_first = 0;
  std::uintptr_t evaluator_end = 0;

  /// Null unless the version is known. Only then are the members below set.
  const PythonLayout* layout = nullptr;

  // These three need no GIL, and do not allocate.
  const void* (*this_thread)() = nullptr;
  int (*is_finalizing)() = nullptr;
  int (*line_of)(const void* code, int offset) = nullptr;

  void (*get_allocator)(int domain, PythonAllocator*) = nullptr;
  void (*set_allocator)(int domain, const PythonAllocator*) = nullptr;

  const void* code_type = nullptr;
  const void* string_type = nullptr;
  std::array<const void*, 5> recycled_types{};

  /// Whether `address` is in the function that runs Python frames.
  [[nodiscard]] bool is_evaluator(std::uintptr_t address) const {
    return address >= evaluator_first && address < evaluator_end;
  }

  [[nodiscard]] bool maps_arena(std::uintptr_t caller, std::size_t size) const;

  /// From 3.11, the interpreter keeps its frames in small mappings.
  [[nodiscard]] bool maps_frames(std::uintptr_t caller, std::size_t size) const;

  /// Whether the live `block` is of a kind that the interpreter keeps for reuse instead of freeing it.
  [[nodiscard]] bool has_free_list(const void* block, std::size_t size) const;

  [[nodiscard]] PythonAllocator allocator(int domain) const;
};

[[gnu::visibility("hidden")]] inline constinit PythonRuntime python;

void find_python();

/// Publishes the calling thread's Python frames, with or without the GIL: a thread's frames are changed by that thread
/// alone, and they keep their code objects alive.
wire::Ref take_python_stack();

/// During shutdown, the main thread frees the frames of daemon threads that may still be running native code. A stack
/// walk stops as soon as it sees that shutdown has begun. munmap calls this to wait until every walk has stopped.
void wait_for_python_walkers();

/// Call this before `main`, if the version of Python is known.
void prepare_hook_calls();

/// If the watcher has asked for a census or a survey, has the interpreter call the hook in its main thread, between two
/// instructions, as it would a signal handler. The calling thread must have a Python stack, but need not hold the GIL.
void schedule_requests();

}  // namespace oomcast::probe
