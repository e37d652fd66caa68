// A watcher holds a lock on the first byte of its recording, which SQLite leaves alone. The kernel drops the lock
// however the watcher ends, so it tells a run that is going on from one whose watcher was killed.
#pragma once

#include <cstdint>

#include "base/files.hpp"

namespace oomcast::store {

enum class LiveMark : std::uint8_t { held, free, unsupported };

/// Returns false if the file system has no locks.
bool take_live_mark(const Descriptor& recording);

LiveMark test_live_mark(const Descriptor& recording);

}  // namespace oomcast::store
