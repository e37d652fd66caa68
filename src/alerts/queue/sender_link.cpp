#include "alerts/queue/sender_link.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace oomcast::alerts {
namespace {

constexpr int most_starts = 5;
constexpr std::size_t most_untaken = 1000;
/// The time that the courier's last reply is given to arrive, and the courier to die.
constexpr Seconds reply_time = 300ms;
constexpr int dying_time_ms = 100;
static_assert(reply_time + (dying_time_ms * 1ms) <= SenderLink::overtime);

bool send_now(const Descriptor& socket, const std::string& packet) {
  return socket && ::send(socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

}  // namespace

SenderLink::SenderLink(SenderConfig errand) : errand_(std::move(errand)) { start(); }

SenderLink::~SenderLink() { stop(); }

void SenderLink::post(AlertUpdate news) {
  if (untaken_.size() < most_untaken) untaken_.push_back(std::move(news));
  send_orders();
}

std::vector<std::string> SenderLink::check_status() {
  read_replies();
  send_orders();
  return std::exchange(notices_, {});
}

void SenderLink::begin_shutdown(Seconds timeout) {
  deadline_ = std::chrono::steady_clock::now() + timeout;
  read_replies();
  send_orders();
}

std::vector<DeliveryStatus> SenderLink::finish() {
  await_remainders(deadline_.value_or(std::chrono::steady_clock::now()));
  // From now, and not from the deadline: a machine that stood still past it has held up the courier too.
  if (deadline_) await_remainders(std::chrono::steady_clock::now() + reply_time);
  stop();
  if (remainders_) return *remainders_;
  std::vector<DeliveryStatus> unknown;
  unknown.reserve(errand_.channels.size());
  for (const Channel& channel : errand_.channels) {
    DeliveryStatus& left = unknown.emplace_back(channel.remainder());
    left.undelivered = errand_.test ? 1 : 0;
    left.problem = "the courier did not answer";
  }
  return unknown;
}

void SenderLink::await_remainders(Moment until) {
  for (Seconds left = 1s; socket_ && !remainders_ && left > 0s;) {
    left = std::max<Seconds>(until - std::chrono::steady_clock::now(), 0s);
    pollfd wanted{.fd = socket_.get(), .events = POLLIN};
    ::poll(&wanted, 1, poll_timeout(left));
    read_replies();
    send_orders();
  }
}

void SenderLink::start() {
  ++starts_;
  sent_ = 0;
  knows_deadline_ = false;
  auto [ours, theirs] = message_pair();
  const std::string path = installed_file("oomcast/oomcast-sender");
  pid_ = spawn({.path = path, .arguments = {"oomcast-sender"}, .input = theirs.get(), .is_independent = true});
  if (pid_ != 0 && send_now(ours, pack(errand_))) {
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
  // One that is stuck in a hung disk cannot even be killed.
  for (int tries = 0; tries < dying_time_ms && ::waitpid(pid_, nullptr, WNOHANG) == 0; ++tries) ::poll(nullptr, 0, 1);
  pid_ = 0;
}

void SenderLink::send_orders() {
  while (sent_ < untaken_.size() && send_now(socket_, pack(Order{.news = untaken_[sent_]}))) ++sent_;
  if (!deadline_ || knows_deadline_ || sent_ < untaken_.size()) return;
  const Seconds left = std::max<Seconds>(*deadline_ - std::chrono::steady_clock::now(), 0s);
  knows_deadline_ = send_now(socket_, pack(Order{.finish_within = left}));
}

void SenderLink::read_replies() {
  if (!socket_) return;
  while (const auto packet = receive_packet(socket_)) {
    Reply reply = unpack<Reply>(*packet).value_or(Reply());
    if (reply.has_taken_news && sent_ > 0) {
      untaken_.pop_front();
      --sent_;
    }
    if (!reply.notice.empty()) notices_.push_back(std::move(reply.notice));
    if (reply.remainders) remainders_ = std::move(reply.remainders);
  }
  if (socket_ || remainders_) return;
  stop();
  if (starts_ < most_starts) {
    start();
  } else {
    notices_.push_back(fmt::format("no alert will be sent: the courier keeps stopping; run {} to see why",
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
