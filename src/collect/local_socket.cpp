#include "collect/local_socket.hpp"

#include <sys/resource.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>

#include "base/error.hpp"

namespace oomcast::collect {
namespace {

Descriptor new_local_socket() {
  return Descriptor(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

/// Calls `bind` or `connect` with the address of `name`, and returns whether that worked.
bool call_with_address(int (*call)(int, const sockaddr*, socklen_t), const Descriptor& socket,
                       const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  const void* const general = &address;
  return socket && call(socket.get(), static_cast<const sockaddr*>(general), size) == 0;
}

}  // namespace

LocalListener listen_at(const std::string& name) {
  if (name.empty()) return {};
  Descriptor socket = new_local_socket();
  if (!call_with_address(::bind, socket, name) || ::listen(socket.get(), SOMAXCONN) != 0)
    return {.problem = "cannot open a socket for the job to report to: " + describe_errno(errno)};
  return {std::move(socket)};
}

void connect_and_close(const std::string& name) { call_with_address(::connect, new_local_socket(), name); }

std::size_t raise_descriptor_limit() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  return descriptors.rlim_cur;
}

std::optional<LocalConnection> accept_connection(Descriptor& listener) {
  if (!listener) return std::nullopt;
  LocalConnection connection{.socket =
                                 Descriptor(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK))};
  if (!connection.socket && (errno == EMFILE || errno == ENFILE)) listener.reset();
  socklen_t size = sizeof connection.peer;
  if (!connection.socket ||
      ::getsockopt(connection.socket.get(), SOL_SOCKET, SO_PEERCRED, &connection.peer, &size) != 0)
    return std::nullopt;
  return connection;
}

}  // namespace oomcast::collect
