#pragma once

#include <optional>
#include <string>
#include <vector>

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

}  // namespace oomcast
