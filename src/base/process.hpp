#pragma once

#include <sys/utsname.h>

#include <cstdlib>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace oomcast {

/// A program to start beside oomcast.
struct Spawn {
  std::string path;
  std::vector<std::string> arguments;                   ///< The first is its name.
  std::optional<std::vector<std::string>> environment;  ///< `NAME=value` entries in place of ours.
  int input = -1;                                       ///< Negative for /dev/null.
  int output = -1;                                      ///< For standard output and error. Likewise.
  /// In a session of its own, with no signal blocked. Otherwise it has only a process group of its own. Either way it
  /// is spared the Ctrl-C and Ctrl-Z that are meant for oomcast.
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

  /// Runs `body` in the child, which has let go of the job's descriptors, and then ends it.
  static Child start(const std::function<void(Descriptor&)>& body);

  /// Ends the child. It is waited for only if it has closed its socket, since it may be stuck in the kernel.
  void stop();
};

/// Closes all the descriptors that oomcast inherited, but for standard error. While we held a copy of a pipe, the job
/// could not signal its end by closing it.
void release_inherited_descriptors();

}  // namespace oomcast
