#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

#include "probe/state.hpp"

namespace oomcast::probe {

/// `dlsym`, leaving no error behind for the job's next `dlerror`.
inline void* find_symbol(void* scope, const char* name) {
  void* const symbol = ::dlsym(scope, name);
  // Reading the error twice also frees its text.
  while (symbol == nullptr && ::dlerror() != nullptr) {
  }
  return symbol;
}

template <typename Pointer>
bool look_up(Pointer& pointer, const char* name) {
  pointer = reinterpret_cast<Pointer>(find_symbol(RTLD_DEFAULT, name));
  return pointer != nullptr;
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
    void* const symbol = find_symbol(RTLD_NEXT, Name.text.data());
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
