// Plain structs as messages between oomcast's own processes, which all run the same executable.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>

#include "core/descriptor.hpp"
#include "core/units.hpp"

namespace oomcast {

/// Returns false if the other end is gone.
template <typename Message>
  requires std::is_trivially_copyable_v<Message>
bool send_message(const Descriptor& socket, const Message& message) {
  return socket && ::send(socket.get(), &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

/// `poll`'s timeout for a wait of at least `time`.
inline int poll_timeout(Seconds time) { return static_cast<int>(std::ceil(std::clamp<Seconds>(time, 0s, 24h) / 1ms)); }

/// Waits up to `patience` for a message. If the other end is gone, `socket` is closed.
template <typename Message>
  requires std::is_trivially_copyable_v<Message>
std::optional<Message> receive_message(Descriptor& socket, Seconds patience = 0s) {
  pollfd wanted{.fd = socket.get(), .events = POLLIN};
  if (!socket || ::poll(&wanted, 1, poll_timeout(patience)) <= 0) return std::nullopt;
  Message message{};
  if (::recv(socket.get(), &message, sizeof message, 0) == sizeof message) return message;
  socket.reset();
  return std::nullopt;
}

}  // namespace oomcast
