#pragma once

#include <csignal>
#include <thread>
#include <utility>

namespace oomcast {

/// A thread that is never handed a signal, so that the main one gets them all and a closed socket ends nothing.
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

}  // namespace oomcast
