// Work in the background, so that a slow disk or server never delays a sample.
#pragma once

#include <csignal>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "base/units.hpp"

namespace oomcast {

/// Starts a thread that is never handed a signal. The main thread thus gets them all, and a write to a closed socket
/// does not end the program.
template <typename Work>
std::jthread thread_without_signals(Work work) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  std::jthread thread(std::move(work));
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

/// Returns false, at once, when a stop is requested.
bool sleep_unless_stopped(const std::stop_token& stop, Seconds time);

/// Runs tasks one after another on a thread of its own. A task fails by throwing an exception.
class Worker {
 public:
  using Task = std::function<void(const std::stop_token&)>;

  /// What the destructor does about a task that is still running. Tasks that have not begun are dropped either way.
  enum class AtExit : std::uint8_t {
    abandon,  ///< For a task that may be stuck in the kernel. It must own, or share, everything that it uses.
    join,     ///< For a task that watches its stop token.
  };

  explicit Worker(AtExit at_exit);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void post(Task task);

  /// The number of tasks that are waiting or running.
  [[nodiscard]] std::size_t backlog() const;

  /// Waits until every task is done. Returns false if that takes longer than `timeout`.
  bool wait(Seconds timeout);

  [[nodiscard]] std::size_t failures() const;

  /// The message of a failure, once. Failures that follow it without a success in between are only counted.
  std::optional<std::string> take_problem();

 private:
  struct Queue;

  AtExit at_exit_;
  std::shared_ptr<Queue> queue_;
  std::jthread thread_;
};

}  // namespace oomcast
