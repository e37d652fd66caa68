#pragma once

#include <string>

#include "notify/channel.hpp"
#include "notify/outbox.hpp"

namespace oomcast::courier {

/// One attempt. The outcome's problem may be shown.
notify::Outcome deliver(const notify::Letter& letter, const notify::Channel& channel);

/// `problem` as one short line, without the secrets of the channel or of a proxy. Servers quote requests in their
/// errors.
std::string scrubbed(std::string problem, const notify::Channel& channel);

}  // namespace oomcast::courier
