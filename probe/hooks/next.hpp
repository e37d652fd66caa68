#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <string_view>

#include "probe/state.hpp"

namespace oomcast::probe {

/// Leaves no error of ours behind for the job's next `dlerror`. Reading the error twice also frees its text.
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

/// For a hook that must not look its function up on demand. `function` stays as it is if there is no next one.
template <typename Function>
void resolve_into(Function*& function, const char* name) {
  if (void* const symbol = find_next(name)) function = reinterpret_cast<Function*>(symbol);
}

template <std::size_t Size>
struct SymbolName {
  consteval SymbolName(const char (&name)[Size]) { std::copy_n(name, Size, text.data()); }  // NOLINT(*-c-arrays)
  std::array<char, Size> text{};
};

/// The function that the job would have called without the probe. If there is none, `StandIn` is used.
///
/// Hooks are called before any constructor has run, so the pointer starts out at a function that looks the real one
/// up. That way, no later call has anything to check.
template <SymbolName Name, auto StandIn>
class Next;

template <SymbolName Name, typename Result, typename... Arguments, Result (*StandIn)(Arguments...)>
class Next<Name, StandIn> {
 public:
  using Function = Result (*)(Arguments...);

  static Result call(Arguments... arguments) { return get()(arguments...); }
  static Function get() { return target.load(std::memory_order_relaxed); }

  static void resolve() {
    const KeepErrno keep;
    thread.is_resolving = true;
    void* const symbol = find_next(Name.text.data());
    thread.is_resolving = false;
    target = symbol != nullptr ? reinterpret_cast<Function>(symbol) : StandIn;
  }

 private:
  static Result first_call(Arguments... arguments) {
    // dlsym itself may allocate, and copes if that fails.
    if (thread.is_resolving) return StandIn(arguments...);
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
