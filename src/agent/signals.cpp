#include "agent/signals.hpp"

#include <sys/signalfd.h>

#include <csignal>

namespace oomcast::agent {

Signals::Signals() {
  sigset_t heard;
  sigemptyset(&heard);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&heard, number);
  sigset_t blocked = heard;
  // With these two blocked, a closed pipe or a file size limit is an error to report instead of the end.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  descriptor_ = Descriptor(::signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK));
}

bool Signals::wants_stop() {
  read();
  return wants_stop_;
}

bool Signals::take_reload() {
  read();
  return std::exchange(wants_reload_, false);
}

void Signals::read() {
  for (signalfd_siginfo signal{}; ::read(descriptor_.get(), &signal, sizeof signal) == sizeof signal;)
    (signal.ssi_signo == SIGHUP ? wants_reload_ : wants_stop_) = true;
}

}  // namespace oomcast::agent
