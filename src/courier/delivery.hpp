#pragma once

#include "notify/channel.hpp"
#include "notify/outbox.hpp"

namespace oomcast::courier {

/// One attempt. The outcome's problem may be shown.
notify::Outcome deliver(const notify::Letter& letter, const notify::Channel& channel);

}  // namespace oomcast::courier
