// Sockets between the job's processes and the watcher, in Linux's abstract namespace. Any user can connect to one.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>

#include "base/files.hpp"

namespace oomcast::collect {

struct LocalConnection {
  ucred peer{};  ///< From the kernel, so the other side cannot fake it.
  Descriptor socket;
};

struct LocalListener {
  Descriptor socket;    ///< It keeps message boundaries and never blocks.
  std::string problem;  ///< Why the socket could not be opened. Empty if there was no error.
};

/// Opens no socket if `name` is empty.
LocalListener listen_at(const std::string& name);

/// Connects to the listener at `name`, if there is one, and closes the connection again. It never waits.
void connect_and_close(const std::string& name);

/// Raises this process's limit on open files to the hard limit, and returns it.
std::size_t raise_descriptor_limit();

/// Empty if no connection is waiting. If this process runs out of descriptors, `listener` is closed, because it would
/// otherwise stay readable for ever.
std::optional<LocalConnection> accept_connection(Descriptor& listener);

}  // namespace oomcast::collect
