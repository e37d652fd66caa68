#include "monitor/outpost/lookout.hpp"

#include "core/threads.hpp"
#include "fleet/inquiry.hpp"

namespace oomcast::monitor {
namespace {

/// New questions are asked at once, but no sooner than this share of the period after the last.
constexpr double least_share_between_queries = 0.2;

}  // namespace

Lookout::Lookout(prometheus::Endpoint endpoint, Watcher watcher, Seconds period)
    : thread_(deaf_thread([=, this, endpoint = std::move(endpoint)](const std::stop_token& stop) {
        work(stop, endpoint, watcher, period);
      })) {}

fleet::Knowledge Lookout::ask(fleet::Questions questions) {
  const std::scoped_lock lock(mutex_);
  if (questions != questions_) {
    questions_ = std::move(questions);
    changed_.notify_all();
  }
  return knowledge_;
}

std::optional<std::string> Lookout::take_problem() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(problem_, std::nullopt);
}

void Lookout::work(const std::stop_token& stop, const prometheus::Endpoint& endpoint, Watcher watcher, Seconds period) {
  const prometheus::Client client(endpoint, net::network().post, [&] { return stop.stop_requested(); });
  std::unique_lock lock(mutex_);
  bool is_failing = false;
  while (changed_.wait(lock, stop, [&] { return questions_ != fleet::Questions(); }) && !stop.stop_requested()) {
    const fleet::Questions asked = questions_;
    lock.unlock();
    try {
      fleet::Knowledge answer = fleet::inquire(client, asked, watcher, std::chrono::system_clock::now());
      lock.lock();
      knowledge_ = std::move(answer);
      is_failing = false;
    } catch (const std::exception& error) {
      lock.lock();
      ++failures_;
      if (!std::exchange(is_failing, true)) problem_ = error.what();
    }
    const Seconds rest = least_share_between_queries * period;
    changed_.wait_for(lock, stop, rest, [] { return false; });
    changed_.wait_for(lock, stop, period - rest, [&] { return questions_ != asked; });
  }
}

}  // namespace oomcast::monitor
