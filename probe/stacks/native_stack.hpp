#pragma once

#include "probe/wire.hpp"

namespace oomcast::probe {

/// Publishes the calling thread's native frames, from the probe's caller out to the innermost Python frame or the
/// thread's entry. It needs no frame pointers, and cannot fault on a damaged or foreign stack.
wire::Ref take_native_stack();

}  // namespace oomcast::probe
