// What the hooks share: their entry points for the rest of the probe, and the lookup of the functions that they wrap.
#pragma once

#include <dlfcn.h>
#include <sys/types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <string_view>

#include "probe/state.hpp"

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

/// Call this before `main`, with the process's arguments, if the process has Python.
void enable_python_hook(char** arguments);

/// An address in the code of the allocator behind the hooks.
const void* allocator_code();

void* raw_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset);

/// Starts to sample small Python objects, if the watcher asks for that. The caller holds the GIL.
void consider_sampling_objects();

/// Clears the probe's error, so that the job's next `dlerror` does not return it. The second read frees its text.
inline void clear_loader_error() {
  while (::dlerror() != nullptr) {
  }
}

inline void* find_symbol(void* scope, const char* name) {
  void* const symbol = ::dlsym(scope, name);
  if (symbol == nullptr) clear_loader_error();
  return symbol;
}

template <typename Pointer>
bool look_up(Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(find_symbol(RTLD_DEFAULT, name));
  return pointer != nullptr;
}

/// The function of this name that comes after the probe's, or null.
inline void* find_next(const char* name) {
  void* const symbol = find_symbol(RTLD_NEXT, name);
  if (!std::string_view(name).starts_with("posix_spawn")) return symbol;
  // Before glibc 2.36, dlsym gives the oldest version of a function, and these two have since changed.
  const void* const oldest = ::dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
  clear_loader_error();
  return symbol == oldest ? ::dlvsym(RTLD_NEXT, name, "GLIBC_2.15") : symbol;
}

/// For a hook that must not look its function up on demand. `function` is unchanged if there is no next function.
template <typename Function>
void resolve_into(Function*& function, const char* name) {
  if (void* const symbol = find_next(name)) function = reinterpret_cast<Function*>(symbol);
}

template <std::size_t Size>
struct SymbolName {
  consteval SymbolName(const char (&name)[Size]) { std::copy_n(name, Size, text.data()); }  // NOLINT(*-c-arrays)
  std::array<char, Size> text{};
};

/// The function that the job would have called without the probe. If there is none, `Fallback` is used.
///
/// Hooks can be called before any constructor has run. So the pointer first points to a function that looks up the real
/// one, and later calls need no check.
template <SymbolName Name, auto Fallback>
class Next;

template <SymbolName Name, typename Result, typename... Arguments, Result (*Fallback)(Arguments...)>
class Next<Name, Fallback> {
 public:
  using Function = Result (*)(Arguments...);

  static Result call(Arguments... arguments) { return get()(arguments...); }
  static Function get() { return target.load(std::memory_order_relaxed); }

  static void resolve() {
    const KeepErrno keep;
    thread.is_resolving = true;
    void* const symbol = find_next(Name.text.data());
    thread.is_resolving = false;
    target = symbol != nullptr ? reinterpret_cast<Function>(symbol) : Fallback;
  }

 private:
  static Result first_call(Arguments... arguments) {
    // dlsym itself may allocate, and still works if that allocation fails.
    if (thread.is_resolving) return Fallback(arguments...);
    resolve();
    return call(arguments...);
  }

  static inline constinit std::atomic<Function> target{first_call};
};

template <typename... Nexts>
void resolve_each() {
  (Nexts::resolve(), ...);
}

}  // namespace oomcast::probe
