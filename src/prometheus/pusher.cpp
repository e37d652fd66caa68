#include "prometheus/pusher.hpp"

#include <algorithm>
#include <utility>

#include "core/threads.hpp"

namespace oomcast::prometheus {
namespace {

constexpr Seconds push_timeout = 20s;
constexpr Seconds first_pause = 500ms;
constexpr Seconds longest_pause = 30s;

}  // namespace

Pusher::Pusher(Endpoint endpoint, Transport transport)
    : endpoint_(std::move(endpoint)),
      transport_(std::move(transport)),
      thread_(deaf_thread([this](const std::stop_token& stop) { work(stop); })) {}

void Pusher::push(std::string body) {
  const std::scoped_lock lock(mutex_);
  waiting_bytes_ += waiting_.emplace_back(std::move(body)).size();
  for (; waiting_bytes_ > most_waiting && waiting_.size() > 1; waiting_.pop_front())
    waiting_bytes_ -= waiting_.front().size();
  changed_.notify_all();
}

bool Pusher::flush(Seconds patience) {
  std::unique_lock lock(mutex_);
  is_hurried_ = true;
  changed_.notify_all();
  const auto is_over = [&] { return has_given_up_ || (waiting_.empty() && !is_sending_); };
  return changed_.wait_for(lock, patience, is_over) && !is_failing_;
}

std::optional<std::string> Pusher::take_problem() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(problem_, std::nullopt);
}

void Pusher::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Seconds pause = first_pause;
  while (!has_given_up_ && changed_.wait(lock, stop, [&] { return !waiting_.empty(); }) && !stop.stop_requested()) {
    net::Post post = post_to(endpoint_, std::move(waiting_.front()), push_timeout);
    post.headers.insert(post.headers.end(), {"Content-Encoding: snappy", "Content-Type: application/x-protobuf",
                                             "X-Prometheus-Remote-Write-Version: 0.1.0"});
    waiting_.pop_front();
    waiting_bytes_ -= post.body.size();
    const bool is_last_try = is_hurried_;
    is_sending_ = true;
    lock.unlock();
    const net::Answer answer = transport_(post, [&] { return stop.stop_requested(); });
    lock.lock();
    is_sending_ = false;

    const bool has_failed = answer.status / 100 != 2;
    if (has_failed) ++failures_;
    if (!std::exchange(is_failing_, has_failed) && has_failed) problem_ = problem_in(answer);
    const bool may_pass = answer.status == 0 || answer.status == 429 || answer.status >= 500;
    if (may_pass) waiting_bytes_ += waiting_.emplace_front(std::move(post.body)).size();
    has_given_up_ = may_pass && is_last_try;
    changed_.notify_all();
    if (may_pass) changed_.wait_for(lock, stop, pause, [&] { return is_hurried_; });
    pause = may_pass ? std::min(2 * pause, longest_pause) : first_pause;
  }
}

}  // namespace oomcast::prometheus
