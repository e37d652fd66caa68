#include "collect/probe/probe_listener.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>

namespace oomcast::collect {
namespace {

constexpr std::size_t most_callers = 512;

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
  for (std::size_t count = 0; count < most_callers; ++count) {
    auto caller = accept_caller(socket_);
    if (!caller) return;
    if (caller->peer.pid > 0) callers_.push_back(std::move(*caller));
    if (callers_.size() < most_callers) continue;
    // A shell script may start thousands of brief programs between two samples.
    std::erase_if(callers_, [](const Caller& each) { return has_ended(each.peer.pid); });
    while (callers_.size() > most_callers * 7 / 8) callers_.pop_front();
  }
}

std::vector<ProbeListener::Delivery> ProbeListener::take() {
  admit();
  std::vector<Delivery> deliveries;
  std::deque<Caller> waiting;
  for (Caller& caller : callers_) {
    if (auto tables = receive_descriptor(caller.socket); !tables) {
      waiting.push_back(std::move(caller));
    } else if (*tables) {
      deliveries.push_back({caller.peer.pid, std::move(*tables)});
    }
  }
  callers_ = std::move(waiting);
  return deliveries;
}

}  // namespace oomcast::collect
