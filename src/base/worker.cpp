#include "base/worker.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

namespace oomcast {
namespace {

/// A longer wait would overflow the clock.
constexpr Seconds longest_wait = 24h * 365;

}  // namespace

bool sleep_unless_stopped(const std::stop_token& stop, Seconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, std::min(time, longest_wait), [] { return false; });
  return !stop.stop_requested();
}

struct Worker::Queue {
  std::mutex mutex;  ///< Guards everything below.
  std::condition_variable changed;
  std::deque<Task> tasks;  ///< The first one stays until it is done.
  std::size_t failures = 0;
  bool is_failing = false;
  std::optional<std::string> problem;

  static std::optional<std::string> failure_of(const Task& task, const std::stop_token& stop) try {
    task(stop);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  }

  void work(const std::stop_token& stop) {
    // `condition_variable_any` could wait on the token itself, but its extra lock nearly doubles the cost of a task.
    const std::stop_callback wake_at_stop(stop, [&] {
      const std::scoped_lock lock(mutex);
      changed.notify_all();
    });
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return !tasks.empty() || stop.stop_requested(); });
      if (stop.stop_requested()) return;
      Task task = std::move(tasks.front());
      lock.unlock();
      auto failure = failure_of(std::exchange(task, nullptr), stop);
      lock.lock();
      if (failure) ++failures;
      if (!std::exchange(is_failing, failure.has_value()) && failure) problem = std::move(failure);
      tasks.pop_front();
      changed.notify_all();
    }
  }
};

Worker::Worker(AtExit at_exit)
    : at_exit_(at_exit),
      queue_(std::make_shared<Queue>()),
      thread_(thread_without_signals([queue = queue_](const std::stop_token& stop) { queue->work(stop); })) {}

Worker::~Worker() {
  thread_.request_stop();
  if (at_exit_ == AtExit::abandon && backlog() > 0) thread_.detach();
}

void Worker::post(Task task) {
  const std::scoped_lock lock(queue_->mutex);
  queue_->tasks.push_back(std::move(task));
  queue_->changed.notify_all();
}

std::size_t Worker::backlog() const {
  const std::scoped_lock lock(queue_->mutex);
  return queue_->tasks.size();
}

bool Worker::wait(Seconds timeout) {
  std::unique_lock lock(queue_->mutex);
  return queue_->changed.wait_for(lock, std::min(timeout, longest_wait), [&] { return queue_->tasks.empty(); });
}

std::size_t Worker::failures() const {
  const std::scoped_lock lock(queue_->mutex);
  return queue_->failures;
}

std::optional<std::string> Worker::take_problem() {
  const std::scoped_lock lock(queue_->mutex);
  return std::exchange(queue_->problem, std::nullopt);
}

}  // namespace oomcast
