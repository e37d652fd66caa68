#include "alerts/queue/sender_link.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "alerts/queue/codec.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace oomcast::alerts {
namespace {

/// A sender that stops this often has a fault that a restart does not fix.
constexpr int most_starts = 5;
/// Bounds the watcher's memory while the sender is suspended.
constexpr std::size_t most_unconfirmed = 1000;
/// How long to wait for the sender's last reply, and then for the killed sender to exit.
constexpr Seconds reply_time = 300ms;
constexpr int exit_time_ms = 100;
static_assert(reply_time + (exit_time_ms * 1ms) <= SenderLink::overtime);

bool send_now(const Descriptor& socket, const std::string& packet) {
  return socket && ::send(socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

}  // namespace

// CBOR carries a path that is not UTF-8, which JSON's text cannot.
template <typename Message>
std::string pack(const Message& message) {
  std::string packet;
  Json::to_cbor(encode(message), packet);
  return packet;
}

template <typename Message>
std::optional<Message> unpack(std::string_view packet) {
  try {
    Message message;
    decode(Json::from_cbor(packet), message);
    return message;
  } catch (const Json::exception&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

template std::string pack(const SenderConfig&);
template std::string pack(const SenderCommand&);
template std::string pack(const SenderReply&);
template std::optional<SenderConfig> unpack(std::string_view);
template std::optional<SenderCommand> unpack(std::string_view);
template std::optional<SenderReply> unpack(std::string_view);

SenderLink::SenderLink(SenderConfig config) : config_(std::move(config)) { start(); }

SenderLink::~SenderLink() { stop(); }

void SenderLink::post(AlertUpdate update) {
  if (unconfirmed_.size() < most_unconfirmed) unconfirmed_.push_back(std::move(update));
  send_commands();
}

std::vector<std::string> SenderLink::check_status() {
  read_replies();
  send_commands();
  return std::exchange(notices_, {});
}

void SenderLink::begin_shutdown(Seconds timeout) {
  deadline_ = std::chrono::steady_clock::now() + timeout;
  read_replies();
  send_commands();
}

std::vector<DeliveryStatus> SenderLink::finish() {
  wait_for_statuses(deadline_.value_or(std::chrono::steady_clock::now()));
  // This wait counts from now, not from the deadline. If the machine was paused past the deadline, so was the sender.
  if (deadline_) wait_for_statuses(std::chrono::steady_clock::now() + reply_time);
  stop();
  if (statuses_) return *statuses_;
  std::vector<DeliveryStatus> unknown;
  unknown.reserve(config_.channels.size());
  for (const Channel& channel : config_.channels) {
    DeliveryStatus& status = unknown.emplace_back(channel.empty_status());
    status.undelivered = config_.test ? 1 : 0;
    status.problem = "the sender process did not answer";
  }
  return unknown;
}

void SenderLink::wait_for_statuses(Deadline until) {
  for (Seconds left = 1s; socket_ && !statuses_ && left > 0s;) {
    left = std::max<Seconds>(until - std::chrono::steady_clock::now(), 0s);
    pollfd wanted{.fd = socket_.get(), .events = POLLIN};
    ::poll(&wanted, 1, poll_timeout(left));
    read_replies();
    send_commands();
  }
}

void SenderLink::start() {
  ++starts_;
  sent_ = 0;
  has_sent_deadline_ = false;
  auto [ours, theirs] = message_pair();
  const std::string path = installed_file("oomcast/oomcast-sender");
  pid_ = spawn({.path = path, .arguments = {"oomcast-sender"}, .input = theirs.get(), .is_independent = true});
  if (pid_ != 0 && send_now(ours, pack(config_))) {
    socket_ = std::move(ours);
    return;
  }
  notices_.push_back(fmt::format("no alert will be sent: cannot start {}: {}", printable(path), describe_errno(errno)));
  stop();
}

void SenderLink::stop() {
  socket_.reset();
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  // The wait is bounded, since a process that is stuck on a hung disk cannot be killed.
  for (int tries = 0; tries < exit_time_ms && ::waitpid(pid_, nullptr, WNOHANG) == 0; ++tries) ::poll(nullptr, 0, 1);
  pid_ = 0;
}

void SenderLink::send_commands() {
  while (sent_ < unconfirmed_.size() && send_now(socket_, pack(SenderCommand{.update = unconfirmed_[sent_]}))) ++sent_;
  if (!deadline_ || has_sent_deadline_ || sent_ < unconfirmed_.size()) return;
  const Seconds left = std::max<Seconds>(*deadline_ - std::chrono::steady_clock::now(), 0s);
  has_sent_deadline_ = send_now(socket_, pack(SenderCommand{.finish_within = left}));
}

void SenderLink::read_replies() {
  if (!socket_) return;
  while (const auto packet = receive_packet(socket_)) {
    SenderReply reply = unpack<SenderReply>(*packet).value_or(SenderReply());
    if (reply.has_stored_update && sent_ > 0) {
      unconfirmed_.pop_front();
      --sent_;
    }
    if (!reply.notice.empty()) notices_.push_back(std::move(reply.notice));
    if (reply.statuses) statuses_ = std::move(reply.statuses);
  }
  if (socket_ || statuses_) return;
  stop();
  if (starts_ < most_starts) {
    start();
  } else {
    notices_.push_back(fmt::format("no alert will be sent: the sender process keeps stopping; run {} to see why",
                                   printable(installed_file("oomcast/oomcast-sender").string())));
  }
}

std::optional<std::string> receive_packet(Descriptor& socket) {
  const ssize_t size = ::recv(socket.get(), nullptr, 0, MSG_DONTWAIT | MSG_PEEK | MSG_TRUNC);
  // A reset says only that the other end left something unread. What it sent can still be read.
  if (size < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return std::nullopt;
  if (size <= 0) {
    socket.reset();
    return std::nullopt;
  }
  std::string packet(static_cast<std::size_t>(size), '\0');
  if (::recv(socket.get(), packet.data(), packet.size(), MSG_DONTWAIT) != size) return std::nullopt;
  return packet;
}

}  // namespace oomcast::alerts
