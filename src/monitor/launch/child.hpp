#pragma once

#include <functional>

#include "core/descriptor.hpp"

namespace oomcast::monitor {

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

}  // namespace oomcast::monitor
