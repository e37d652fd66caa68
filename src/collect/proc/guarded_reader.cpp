#include "collect/proc/guarded_reader.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "base/worker.hpp"

namespace oomcast::collect {

struct GuardedReader::Worker {
  std::mutex mutex;
  std::condition_variable changed;
  Read task;  ///< Emptied when `result` is in.
  std::optional<std::string> result;
  bool is_dismissed = false;

  void work() {
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return task || is_dismissed; });
      if (is_dismissed) return;
      lock.unlock();
      auto text = task();
      lock.lock();
      result = std::move(text);
      task = nullptr;
      changed.notify_all();
    }
  }

  void dismiss() {
    const std::scoped_lock lock(mutex);
    is_dismissed = true;
    changed.notify_all();
  }
};

GuardedReader::~GuardedReader() {
  if (worker_) worker_->dismiss();
}

std::optional<std::string> GuardedReader::operator()(const Subject& subject, Read read) {
  std::erase_if(stuck_, [](const auto& entry) { return entry.second.expired(); });
  const auto of_owner =
      std::ranges::count_if(stuck_, [&](const auto& entry) { return entry.first.owner == subject.owner; });
  Seconds& waited = waited_[subject.owner];
  if (waited >= timeout_ || stuck_.contains(subject) || of_owner >= most_stuck_for_owner || stuck_.size() >= most_stuck)
    return std::nullopt;
  if (!worker_) {
    worker_ = std::make_shared<Worker>();
    thread_without_signals([worker = worker_] { worker->work(); }).detach();
  }
  {
    std::unique_lock lock(worker_->mutex);
    worker_->task = std::move(read);
    worker_->changed.notify_all();
    const auto began = std::chrono::steady_clock::now();
    const bool is_done = worker_->changed.wait_for(lock, timeout_, [&] { return !worker_->task; });
    waited += std::chrono::steady_clock::now() - began;
    if (is_done) return std::move(worker_->result);
  }
  ++timeouts_;
  worker_->dismiss();
  stuck_[subject] = std::exchange(worker_, nullptr);
  return std::nullopt;
}

}  // namespace oomcast::collect
