// The process that talks to the network. Only it loads libcurl and OpenSSL, and nothing that befalls it stops the
// watcher. It gets its orders over the socket that is its standard input.
#include <curl/curl.h>

#include <csignal>
#include <cstdlib>
#include <future>
#include <list>

#include "core/message.hpp"
#include "courier/delivery.hpp"
#include "courier/route.hpp"
#include "notify/courier_link.hpp"

namespace oomcast::courier {
namespace {

/// For how long the work goes on if the watcher has been killed.
constexpr Seconds orphan_patience = 4s;

void reply(const notify::Reply& message) {
  const std::string packet = notify::pack(message);
  ::send(STDIN_FILENO, packet.data(), packet.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

/// Empty if the other end is gone.
template <typename Message>
std::optional<Message> await(Descriptor& socket) {
  while (socket) {
    if (const auto packet = notify::receive_packet(socket)) return notify::unpack<Message>(*packet);
    pollfd wanted{.fd = socket.get(), .events = POLLIN};
    if (socket) ::poll(&wanted, 1, -1);
  }
  return std::nullopt;
}

/// Threads may still be in the middle of an attempt, and are not waited for. Their letters stay in the outbox.
[[noreturn]] void leave(std::vector<Remainder> remainders) {
  reply({.remainders = std::move(remainders)});
  std::_Exit(EXIT_SUCCESS);
}

[[noreturn]] void test(const std::vector<notify::Channel>& channels, const Bulletin& bulletin) {
  const auto attempt = [&](const notify::Channel& channel) {
    const notify::Outcome outcome = deliver({.bulletin = bulletin}, channel);
    Remainder left = channel.remainder();
    (outcome.result == notify::Outcome::Result::delivered ? left.delivered : left.undelivered) = 1;
    left.problem = outcome.problem;
    return left;
  };
  std::list<std::future<Remainder>> attempts;
  for (const notify::Channel& channel : channels) attempts.push_back(std::async(std::launch::async, attempt, channel));
  std::vector<Remainder> remainders(attempts.size());
  std::ranges::transform(attempts, remainders.begin(), &std::future<Remainder>::get);
  leave(std::move(remainders));
}

[[noreturn]] void serve(const notify::Errand& errand, Descriptor& socket) {
  std::list<Route> routes;
  for (const notify::Channel& channel : errand.channels)
    routes.emplace_back(channel, errand, [](const std::string& notice) { reply({.notice = notice}); });

  Seconds patience = orphan_patience;
  while (const auto order = await<notify::Order>(socket)) {
    if (!order->news) {
      patience = order->finish_within.value_or(patience);
      break;
    }
    for (Route& route : routes) route.hear(*order->news);
    reply({.has_taken_news = true});
  }
  const Route::Instant deadline = Route::Clock::now() + patience;
  for (Route& route : routes) route.wind_up(deadline);
  std::vector<Remainder> remainders(routes.size());
  std::ranges::transform(routes, remainders.begin(), &Route::finish);
  leave(std::move(remainders));
}

int run() {
  // A copy, so that the number that `reply` uses is never given to a connection.
  Descriptor socket(::dup(STDIN_FILENO));
  const auto errand = await<notify::Errand>(socket);
  if (!errand) {
    write_all(STDERR_FILENO, "oomcast-courier: this is started by oomcast; try `oomcast alert test`\n");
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
}  // namespace oomcast::courier

int main() {
  try {
    return oomcast::courier::run();
  } catch (const std::exception& error) {
    oomcast::write_all(STDERR_FILENO, error.what());
    return EXIT_FAILURE;
  }
}
