#include "collect/probe/probe_listener.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <utility>

namespace oomcast::collect {
namespace {

/// Each caller takes a descriptor until its tables have been received.
constexpr std::size_t most_callers = 64;
/// Bounds the time of one `admit`, and what strangers can make the watcher map between two samples.
constexpr std::size_t most_deliveries = 16384;

bool has_ended(int pid) { return ::kill(pid, 0) != 0 && errno == ESRCH; }

/// Empty while nothing has been sent, and no descriptor if something else was.
std::optional<Descriptor> receive_descriptor(const Descriptor& socket) {
  char nothing = 0;
  iovec data{.iov_base = &nothing, .iov_len = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  // With room for exactly one descriptor, the kernel closes any others.
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
  if (::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC) < 0)
    return errno == EAGAIN ? std::nullopt : std::optional(Descriptor());
  const cmsghdr* const header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(int)))
    return Descriptor();
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Descriptor(number);
}

}  // namespace

void ProbeListener::admit() {
  for (std::size_t count = 0; count < most_deliveries; ++count) {
    auto caller = accept_caller(socket_);
    if (!caller) return;
    if (caller->peer.pid > 0) callers_.push_back(std::move(*caller));
    if (callers_.size() >= most_callers) receive();
    if (callers_.size() >= most_callers) callers_.pop_front();
  }
}

void ProbeListener::receive() {
  // A shell script may start thousands of brief programs between two samples.
  std::erase_if(callers_, [&](const Caller& caller) {
    if (has_ended(caller.peer.pid)) return true;
    const auto file = receive_descriptor(caller.socket);
    auto tables = file && deliveries_.size() < most_deliveries ? ProbeTables::open(*file) : std::nullopt;
    if (tables) deliveries_.push_back({caller.peer.pid, std::move(*tables)});
    return file.has_value();
  });
}

std::vector<ProbeListener::Delivery> ProbeListener::take() {
  admit();
  receive();
  return std::exchange(deliveries_, {});
}

}  // namespace oomcast::collect
