#pragma once

#include "alerts/channel.hpp"
#include "alerts/queue/outbox.hpp"

namespace oomcast::alerts {

/// Makes one attempt to deliver a message over the network. The result's problem holds no secret.
SendResult deliver(const QueuedMessage& queued, const Channel& channel);

}  // namespace oomcast::alerts
