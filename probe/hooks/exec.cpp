// The exec and posix_spawn families. libc's own functions call each other directly, so each needs a hook.
#include <spawn.h>
#include <unistd.h>

#include <cstdarg>

#include "probe/hooks/hooks.hpp"
#include "probe/launch/concealment.hpp"

namespace oomcast::probe {
namespace {

using List = char* const*;

template <typename... Arguments>
int no_exec(Arguments... /*unused*/) {
  errno = ENOSYS;
  return -1;
}

int no_spawn(pid_t* /*unused*/, const char* /*unused*/, const posix_spawn_file_actions_t* /*unused*/,
             const posix_spawnattr_t* /*unused*/, List /*unused*/, List /*unused*/) {
  return ENOSYS;
}

using Execve = Next<"execve", &no_exec<const char*, List, List>>;
using Execvpe = Next<"execvpe", &no_exec<const char*, List, List>>;
using Fexecve = Next<"fexecve", &no_exec<int, List, List>>;
using Execveat = Next<"execveat", &no_exec<int, const char*, List, List, int>>;
using Spawn = Next<"posix_spawn", &no_spawn>;
using Spawnp = Next<"posix_spawnp", &no_spawn>;

template <typename Start>
int start_child(const Program& program, List environment, const Start& start) {
  const Injection* const injection = own_injection();
  if (injection == nullptr || is_confined) return start(environment);
  return start_with_probe(*injection, program, environment, start);
}

/// `exec` returns only if it fails.
template <typename Exec>
int replace_process(const Program& program, List environment, const Exec& exec) {
  errno = start_child(program, environment, [&](List chosen) { return exec(chosen) == 0 ? 0 : errno; });
  return -1;
}

int exec_path(const char* path, List arguments, List environment) {
  return replace_process({path}, environment, [&](List chosen) { return Execve::call(path, arguments, chosen); });
}

int exec_searched(const char* name, List arguments, List environment) {
  return replace_process({.path = name, .is_searched = true}, environment,
                         [&](List chosen) { return Execvpe::call(name, arguments, chosen); });
}

/// glibc has no function that reads file actions, so this copies the start of its private struct. Kinds 3 and 4 are
/// chdir and fchdir.
struct SpawnAction {
  int kind;
  std::array<void*, 3> details;

  [[nodiscard]] bool changes_folder() const { return kind == 3 || kind == 4; }
};

/// Which file a relative path names is not known if the child changes its folder first.
Program spawned(const char* path, bool is_searched, const posix_spawn_file_actions_t* actions) {
  const bool moves =
      actions != nullptr && std::ranges::any_of(std::span(reinterpret_cast<const SpawnAction*>(actions->__actions),
                                                          static_cast<std::size_t>(actions->__used)),
                                                &SpawnAction::changes_folder);
  return {.path = path, .folder = moves ? unknown_folder : AT_FDCWD, .is_searched = is_searched};
}

/// For execl, execle and execlp, which take the arguments one by one up to a null, and then perhaps the environment.
int exec_listed(int (*exec)(const char*, List, List), const char* path, const char* first, std::va_list rest,
                bool has_environment) {
  std::size_t count = 1;
  std::va_list counted;
  va_copy(counted, rest);
  for (const char* argument = first; argument != nullptr; ++count) argument = va_arg(counted, const char*);
  va_end(counted);

  auto** const arguments = static_cast<const char**>(alloca(count * sizeof(char*)));
  arguments[0] = first;
  for (std::size_t i = 1; i < count; ++i) arguments[i] = va_arg(rest, const char*);
  // NOLINTNEXTLINE(*-const-cast): exec takes a list of `char*`.
  return exec(path, const_cast<List>(arguments), has_environment ? va_arg(rest, List) : environ);
}

}  // namespace

void resolve_exec_functions() { resolve_each<Execve, Execvpe, Fexecve, Execveat, Spawn, Spawnp>(); }

OOMCAST_HOOK int execve(const char* path, List arguments, List environment) noexcept {
  return exec_path(path, arguments, environment);
}

OOMCAST_HOOK int execvpe(const char* name, List arguments, List environment) noexcept {
  return exec_searched(name, arguments, environment);
}

OOMCAST_HOOK int execv(const char* path, List arguments) noexcept { return exec_path(path, arguments, environ); }
OOMCAST_HOOK int execvp(const char* name, List arguments) noexcept { return exec_searched(name, arguments, environ); }

OOMCAST_HOOK int execl(const char* path, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = exec_listed(exec_path, path, first, rest, false);
  va_end(rest);
  return result;
}

OOMCAST_HOOK int execle(const char* path, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = exec_listed(exec_path, path, first, rest, true);
  va_end(rest);
  return result;
}

OOMCAST_HOOK int execlp(const char* name, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = exec_listed(exec_searched, name, first, rest, false);
  va_end(rest);
  return result;
}

OOMCAST_HOOK int fexecve(int file, List arguments, List environment) noexcept {
  return replace_process({.folder = file}, environment,
                         [&](List chosen) { return Fexecve::call(file, arguments, chosen); });
}

OOMCAST_HOOK int execveat(int folder, const char* path, List arguments, List environment, int flags) noexcept {
  return replace_process({path, folder}, environment,
                         [&](List chosen) { return Execveat::call(folder, path, arguments, chosen, flags); });
}

OOMCAST_HOOK int posix_spawn(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, List arguments, List environment) {
  return start_child(spawned(path, false, actions), environment,
                     [&](List chosen) { return Spawn::call(pid, path, actions, attributes, arguments, chosen); });
}

OOMCAST_HOOK int posix_spawnp(pid_t* pid, const char* name, const posix_spawn_file_actions_t* actions,
                              const posix_spawnattr_t* attributes, List arguments, List environment) {
  return start_child(spawned(name, true, actions), environment,
                     [&](List chosen) { return Spawnp::call(pid, name, actions, attributes, arguments, chosen); });
}

}  // namespace oomcast::probe
