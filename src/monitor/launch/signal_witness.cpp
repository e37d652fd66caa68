#include "monitor/launch/signal_witness.hpp"

#include <sys/prctl.h>

#include <cerrno>
#include <csignal>
#include <span>

#include "collect/procfs.hpp"
#include "core/message.hpp"

namespace oomcast::monitor {
namespace {

/// Whoever signals processes one by one may come to the witness a little after the supervisor.
constexpr timespec broadcast_lag{.tv_sec = 0, .tv_nsec = 30'000'000};
constexpr Seconds answer_patience = 500ms;
constexpr Seconds stopped_poll = 100ms;

struct Request {
  int signal = 0;
  int stopped_job = 0;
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
  int stopped_job = 0;
  send_message(supervisor, false);
  while (supervisor) {
    const auto request = receive_message<Request>(supervisor, stopped_job != 0 ? stopped_poll : Seconds::max());
    if (request && request->signal != 0) {
      sigset_t wanted;
      sigemptyset(&wanted);
      sigaddset(&wanted, request->signal);
      send_message(supervisor, ::sigtimedwait(&wanted, nullptr, &broadcast_lag) == request->signal);
    } else if (request) {
      stopped_job = request->stopped_job;
    } else if (stopped_job != 0) {
      const auto job = collect::read_stat(collect::SystemFiles(), stopped_job);
      if (!job || job->state != 'T') ::kill(::getppid(), SIGCONT);
    }
  }
}

}  // namespace

SignalWitness::SignalWitness() : child_(Child::start(serve)) { receive_message<bool>(child_.socket, answer_patience); }

bool SignalWitness::saw(int signal) {
  // An answer that came too late was to an earlier question.
  while (receive_message<bool>(child_.socket)) {
  }
  return send_message(child_.socket, Request{.signal = signal}) &&
         receive_message<bool>(child_.socket, answer_patience).value_or(false);
}

void SignalWitness::wake_us_after(int job) const { send_message(child_.socket, Request{.stopped_job = job}); }

void SignalWitness::note_ended(int pid) {
  if (pid == child_.pid) child_.pid = 0;
}

}  // namespace oomcast::monitor
