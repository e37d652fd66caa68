#pragma once

#include <string>

namespace oomcast::monitor {

/// What `--on-critical` asks for: a signal, or else a program.
struct RescueAction {
  int signal = 0;
  std::string name;  ///< Such as `SIGUSR1`, or the program's path.
};

}  // namespace oomcast::monitor
