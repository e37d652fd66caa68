#pragma once

#include <sys/utsname.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "base/text.hpp"

namespace oomcast {

/// A program to start beside oomcast.
struct Spawn {
  std::string path;
  std::vector<std::string> arguments;                   ///< The first is the program's name.
  std::optional<std::vector<std::string>> environment;  ///< `NAME=value` entries to use instead of oomcast's.
  int input = -1;                                       ///< Negative for /dev/null.
  int output = -1;                                      ///< For standard output and error. Negative for /dev/null.
  /// If true, the program gets its own session, with no signal blocked. Otherwise it gets only its own process group.
  /// In both cases it does not receive the Ctrl-C and Ctrl-Z that are meant for oomcast.
  bool is_independent = false;
};

/// Returns the pid, or 0 with `errno` set.
int spawn(Spawn program);

/// One of oomcast's own environment variables. An empty one counts as unset.
inline std::optional<std::string> environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

inline std::string host_name() {
  utsname names{};
  ::uname(&names);
  return printable(std::data(names.nodename));
}

/// A forked copy of oomcast, with a socket to it. The parent must have one thread.
struct Child {
  int pid = 0;  ///< 0 if it could not be started, or is known to have ended.
  Descriptor socket;

  /// Forks. The child closes the job's descriptors, runs `body` and exits.
  static Child start(const std::function<void(Descriptor&)>& body);

  /// Kills the child. This waits only if the child has closed its socket, because it may be stuck in the kernel.
  void stop();
};

/// Closes every descriptor that oomcast inherited, except standard error. If oomcast kept a copy of a pipe, the job
/// could not signal its end by closing that pipe.
void release_inherited_descriptors();

}  // namespace oomcast
