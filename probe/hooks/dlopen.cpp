// A library that is loaded with RTLD_DEEPBIND calls libc's malloc directly. The heap may then grow with no block to
// show for it, which the watcher must not take for fragmentation.
#include <dlfcn.h>

#include "probe/hooks/hooks.hpp"
#include "probe/hooks/next.hpp"

namespace oomcast::probe {
namespace {

void* no_library(const char* /*unused*/, int /*unused*/) { return nullptr; }
using Dlopen = Next<"dlopen", &no_library>;

}  // namespace

void resolve_loader_hook() { Dlopen::resolve(); }

/// The loader takes the search path from whoever called it, by the return address. So this must end in a jump.
OOMCAST_HOOK void* dlopen(const char* path, int flags) noexcept {
  if ((flags & RTLD_DEEPBIND) != 0) {
    malloc_coverage = std::max(malloc_coverage.load(), wire::Coverage::some);
    process.publisher.note_coverage(malloc_coverage);
  }
  return Dlopen::call(path, flags);
}

}  // namespace oomcast::probe
