// How the Python hook gets into an interpreter. As CPython starts, it calls getenv for PYTHONPATH, and that one call
// returns the hook's folder in front. The environment itself, from which `os.environ` is made, is not changed.
#include "probe/hooks/hooks.hpp"
#include "probe/launch/concealment.hpp"
#include "probe/stacks/python.hpp"
#include "probe/without_libc.hpp"

namespace oomcast::probe {
namespace {

char* search_environment(const char* name) { return find_variable(environ, name); }

/// This is never looked up on demand. Allocators read variables as they start, and dlsym would call them recursively.
constinit auto* next_getenv = search_environment;

/// Null unless this process is a Python that should get the hook.
int (*python_has_started)() = nullptr;

/// With `-S`, Python imports no sitecustomize, which is what takes the hook's folder off `sys.path` again.
bool skips_site(char** arguments) {
  for (char* const* each = arguments + 1; *arguments != nullptr && *each != nullptr && **each == '-'; ++each) {
    const bool is_long = (*each)[1] == '-';
    const char* const letter = is_long ? nullptr : std::strpbrk(*each, "SWXcm");
    if (letter != nullptr && *letter != 'W' && *letter != 'X') return *letter == 'S';
    const bool value_follows =
        letter != nullptr ? letter[1] == '\0' : std::strcmp(*each, "--check-hash-based-pycs") == 0;
    if (value_follows && each[1] != nullptr) ++each;
  }
  return false;
}

char* with_hook_in_front(char* path) {
  static std::array<char, 128 * 1024> joined;  // The kernel's limit for one variable.
  const std::string_view folder = own_injection()->folder.data();
  const std::string_view others = path != nullptr ? path : "";
  join(joined, {folder, "/", wire::startup_folder, "/sitecustomize.py"});
  if (ShortLivedDescriptor::for_reading(joined.data()).get() < 0) return path;
  // An empty entry would stand for the working folder.
  const bool fits = join(joined, {folder, "/", wire::startup_folder, ":", folder, "/", wire::startup_folder, "/",
                                  probe_setting(wire::hook_field), others.empty() ? "" : ":", others});
  return fits ? joined.data() : path;
}

}  // namespace

void resolve_environment_functions() { resolve_into(next_getenv, "getenv"); }

void enable_python_hook(char** arguments) {
  if (!skips_site(arguments)) look_up(python_has_started, "Py_IsInitialized");
}

OOMCAST_HOOK char* getenv(const char* name) noexcept {
  own_injection();
  char* const value = next_getenv(name);
  if (python_has_started == nullptr || is_confined || std::strcmp(name, "PYTHONPATH") != 0) return value;
  const KeepErrno keep;
  const bool is_starting = python.module.holds(address_of(__builtin_return_address(0))) && python_has_started() == 0;
  return is_starting ? with_hook_in_front(value) : value;
}

}  // namespace oomcast::probe
