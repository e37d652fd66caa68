#pragma once

#include "probe/wire.hpp"

namespace oomcast::probe {

/// Publishes the calling thread's Python frames, with or without the GIL: a thread's frames are changed by that thread
/// alone, and they keep their code objects alive.
wire::Ref take_python_stack();

/// The one exception is shutdown, when the main thread frees the frames of daemon threads that may still be running
/// native code. A walk stops as soon as it sees that shutdown has begun, and munmap calls this to give it the time to.
void let_python_walkers_finish();

}  // namespace oomcast::probe
