#include "run/launch/signal_witness.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <map>
#include <span>

#include "base/descriptor.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::run {
namespace {

/// Whoever signals processes one by one may come to the witness a little after the supervisor.
constexpr Seconds broadcast_lag = 30ms;
/// A signal that the supervisor has not asked about in this time was not sent to it.
constexpr Seconds signal_memory = 2s;
constexpr Seconds answer_timeout = 500ms;
constexpr Seconds stopped_poll = 100ms;

struct Request {
  int signal = 0;
  int stopped_job = 0;
};

/// The signals that this process has been sent lately.
class SignalLog {
 public:
  SignalLog() {
    sigset_t all;
    sigfillset(&all);
    source_ = Descriptor(::signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
  }

  /// Notes signals until `other` can be read, a signal comes, or `timeout` is up.
  void wait(int other, Seconds timeout) {
    std::array<pollfd, 2> wanted{{{.fd = source_.get(), .events = POLLIN}, {.fd = other, .events = POLLIN}}};
    ::poll(wanted.data(), wanted.size(), poll_timeout(timeout));
    for (signalfd_siginfo signal{}; ::read(source_.get(), &signal, sizeof signal) > 0;) {
      arrivals_[static_cast<int>(signal.ssi_signo)] = std::chrono::steady_clock::now();
    }
  }

  /// Whether `signal` has come lately. It is then forgotten.
  bool take(int signal) {
    const auto arrival = arrivals_.extract(signal);
    return !arrival.empty() && std::chrono::steady_clock::now() - arrival.mapped() < signal_memory;
  }

 private:
  Descriptor source_;
  std::map<int, std::chrono::steady_clock::time_point> arrivals_;
};

/// `pkill oomcast` and `pkill -f train.py` must miss the witness, or they would pass for signals to everyone.
void take_neutral_name() {
  constexpr std::string_view name = "signal-witness";
  ::prctl(PR_SET_NAME, std::string(name).c_str());
  const std::size_t size = collect::SystemFiles().read("/proc/self/cmdline").value_or("").size();
  if (size == 0) return;
  const std::span<char> arguments(program_invocation_name, size);
  std::ranges::fill(arguments, '\0');
  name.copy(arguments.data(), size - 1);
}

void serve(Descriptor& supervisor) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::close(STDERR_FILENO);
  take_neutral_name();
  SignalLog log;
  int stopped_job = 0;
  send_message(supervisor, false);
  while (supervisor) {
    log.wait(supervisor.get(), stopped_job != 0 ? stopped_poll : Seconds::max());
    const auto request = receive_message<Request>(supervisor);
    if (request && request->signal != 0) {
      const bool seen = log.take(request->signal);
      if (!seen) log.wait(-1, broadcast_lag);
      send_message(supervisor, seen || log.take(request->signal));
    } else if (request) {
      stopped_job = request->stopped_job;
    } else if (stopped_job != 0) {
      const auto job = collect::read_stat(collect::SystemFiles(), stopped_job);
      if (!job || job->state != 'T') ::kill(::getppid(), SIGCONT);
    }
  }
}

}  // namespace

SignalWitness::SignalWitness() : child_(Child::start(serve)) { receive_message<bool>(child_.socket, answer_timeout); }

bool SignalWitness::saw(int signal) {
  // An answer that came too late was to an earlier question.
  while (receive_message<bool>(child_.socket)) {
  }
  return send_message(child_.socket, Request{.signal = signal}) &&
         receive_message<bool>(child_.socket, answer_timeout).value_or(false);
}

bool SignalWitness::join(int group) const { return child_.pid != 0 && ::setpgid(child_.pid, group) == 0; }

void SignalWitness::wake_us_after(int job) const { send_message(child_.socket, Request{.stopped_job = job}); }

void SignalWitness::note_ended(int pid) {
  if (pid == child_.pid) child_.pid = 0;
}

}  // namespace oomcast::run
