// The process that talks to the network. Only it loads libcurl and OpenSSL, and nothing that befalls it stops the
// watcher. It gets its orders over the socket that is its standard input.
#include <curl/curl.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <list>

#include "alerts/queue/sender_link.hpp"
#include "alerts/sender/delivery.hpp"
#include "alerts/sender/route.hpp"
#include "base/descriptor.hpp"

namespace oomcast::sender {
namespace {

/// For how long the work goes on if the watcher has been killed.
constexpr Seconds orphan_timeout = 4s;

void reply(const alerts::Reply& message) {
  const std::string packet = alerts::pack(message);
  ::send(STDIN_FILENO, packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/// Empty if the other end is gone.
template <typename Message>
std::optional<Message> await(Descriptor& socket) {
  while (socket) {
    if (const auto packet = alerts::receive_packet(socket)) return alerts::unpack<Message>(*packet);
    pollfd wanted{.fd = socket.get(), .events = POLLIN};
    if (socket) ::poll(&wanted, 1, -1);
  }
  return std::nullopt;
}

/// Threads may still be in the middle of an attempt, and are not waited for. Their letters stay in the outbox.
[[noreturn]] void leave(std::vector<alerts::DeliveryStatus> remainders) {
  reply({.remainders = std::move(remainders)});
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void test(const std::vector<alerts::Channel>& channels, const alerts::AlertMessage& bulletin) {
  const auto attempt = [&](const alerts::Channel& channel) {
    const alerts::Outcome outcome = deliver({.bulletin = bulletin}, channel);
    alerts::DeliveryStatus left = channel.remainder();
    (outcome.result == alerts::Outcome::Result::delivered ? left.delivered : left.undelivered) = 1;
    left.problem = outcome.problem;
    return left;
  };
  std::list<std::future<alerts::DeliveryStatus>> attempts;
  for (const alerts::Channel& channel : channels) attempts.push_back(std::async(std::launch::async, attempt, channel));
  std::vector<alerts::DeliveryStatus> remainders(attempts.size());
  std::ranges::transform(attempts, remainders.begin(), &std::future<alerts::DeliveryStatus>::get);
  leave(std::move(remainders));
}

[[noreturn]] void serve(const alerts::SenderConfig& errand, Descriptor& socket) {
  std::list<Route> routes;
  for (const alerts::Channel& channel : errand.channels)
    routes.emplace_back(channel, errand, [](const std::string& notice) { reply({.notice = notice}); });

  Seconds timeout = orphan_timeout;
  while (const auto order = await<alerts::Order>(socket)) {
    if (!order->news) {
      timeout = order->finish_within.value_or(timeout);
      break;
    }
    for (Route& route : routes) route.hear(*order->news);
    reply({.has_taken_news = true});
  }
  const Route::Instant deadline = Route::Clock::now() + timeout;
  for (Route& route : routes) route.begin_shutdown(deadline);
  std::vector<alerts::DeliveryStatus> remainders(routes.size());
  std::ranges::transform(routes, remainders.begin(), &Route::finish);
  leave(std::move(remainders));
}

int run() {
  // A copy, so that the number that `reply` uses is never given to a connection.
  Descriptor socket(::dup(STDIN_FILENO));
  const auto errand = await<alerts::SenderConfig>(socket);
  if (!errand) {
    write_all(STDERR_FILENO, "oomcast-sender: this is started by oomcast; try `oomcast alert test`\n");
    return EXIT_FAILURE;
  }
  // A scheduler that signals the whole job must not cost the last message.
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  curl_global_init(CURL_GLOBAL_DEFAULT);
  if (errand->test) test(errand->channels, *errand->test);
  serve(*errand, socket);
}

}  // namespace
}  // namespace oomcast::sender

int main() {
  try {
    return oomcast::sender::run();
  } catch (const std::exception& error) {
    oomcast::write_all(STDERR_FILENO, error.what());
    return EXIT_FAILURE;
  }
}
