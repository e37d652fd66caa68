// Sockets in Linux's abstract namespace, between the job's processes and the watcher. Anyone can connect to one.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "base/descriptor.hpp"

namespace oomcast::collect {

struct Caller {
  ucred peer{};  ///< The kernel's word, not the caller's.
  Descriptor socket;
};

struct LocalListener {
  Descriptor socket;    ///< It keeps message boundaries and never blocks.
  std::string problem;  ///< Why there is none, if one was wanted.
};

/// An empty `name` wants none.
LocalListener listen_at(const std::string& name);

/// Leaves a connection for whoever listens at `name` to accept, if anyone does. It never waits.
void connect_and_close(const std::string& name);

/// Lets this process have as many descriptors as it may, and returns how many that is.
std::size_t raise_descriptor_limit();

/// Empty if nobody is waiting. Out of descriptors, `listener` would stay readable for ever, so it is closed.
std::optional<Caller> accept_caller(Descriptor& listener);

}  // namespace oomcast::collect
