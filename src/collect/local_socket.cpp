#include "collect/local_socket.hpp"

#include <sys/un.h>

#include <cerrno>
#include <cstddef>

#include "core/error.hpp"

namespace oomcast::collect {

LocalListener listen_at(const std::string& name) {
  if (name.empty()) return {};
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  const void* const general = &address;
  if (!socket || ::bind(socket.get(), static_cast<const sockaddr*>(general), size) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0)
    return {.problem = "cannot open a socket for the job to report to: " + describe_errno(errno)};
  return {std::move(socket)};
}

std::optional<Caller> accept_caller(Descriptor& listener) {
  if (!listener) return std::nullopt;
  Caller caller{.socket = Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK))};
  if (!caller.socket && (errno == EMFILE || errno == ENFILE)) listener.reset();
  socklen_t size = sizeof caller.peer;
  if (!caller.socket || ::getsockopt(caller.socket.get(), SOL_SOCKET, SO_PEERCRED, &caller.peer, &size) != 0)
    return std::nullopt;
  return caller;
}

}  // namespace oomcast::collect
