#include "run/launch/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <map>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "collect/proc/procfs.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::run {
namespace {

/// A sender that signals processes one by one may reach the detector this much later than the supervisor.
constexpr Seconds broadcast_lag = 30ms;
/// If the supervisor has not asked about a signal within this time, the supervisor did not get that signal.
constexpr Seconds signal_lifetime = 2s;
constexpr Seconds detector_timeout = 500ms;
constexpr Seconds stopped_poll = 100ms;

struct DetectorRequest {
  int signal = 0;
  int stopped_job = 0;
};

/// The signals that this process has received recently.
class SignalLog {
 public:
  SignalLog() {
    sigset_t all;
    sigfillset(&all);
    source_ = Descriptor(::signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
  }

  /// Records signals until `other` can be read, a signal arrives, or `timeout` is up.
  void wait(int other, Seconds timeout) {
    std::array<pollfd, 2> wanted{{{.fd = source_.get(), .events = POLLIN}, {.fd = other, .events = POLLIN}}};
    ::poll(wanted.data(), wanted.size(), poll_timeout(timeout));
    for (signalfd_siginfo signal{}; ::read(source_.get(), &signal, sizeof signal) > 0;) {
      arrivals_[static_cast<int>(signal.ssi_signo)] = std::chrono::steady_clock::now();
    }
  }

  /// Whether `signal` has arrived recently. It is then removed from the log.
  bool take(int signal) {
    const auto arrival = arrivals_.extract(signal);
    return !arrival.empty() && std::chrono::steady_clock::now() - arrival.mapped() < signal_lifetime;
  }

 private:
  Descriptor source_;
  std::map<int, std::chrono::steady_clock::time_point> arrivals_;
};

/// `pkill oomcast` and `pkill -f train.py` must not match the detector, or they would look like signals to the group.
void take_neutral_name() {
  constexpr std::string_view name = "signal-witness";
  ::prctl(PR_SET_NAME, std::string(name).c_str());
  const std::size_t size = collect::SystemFiles().read("/proc/self/cmdline").value_or("").size();
  if (size == 0) return;
  const std::span<char> arguments(program_invocation_name, size);
  std::ranges::fill(arguments, '\0');
  name.copy(arguments.data(), size - 1);
}

void serve_supervisor(Descriptor& supervisor) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  ::close(STDERR_FILENO);
  take_neutral_name();
  SignalLog log;
  int stopped_job = 0;
  send_message(supervisor, false);
  while (supervisor) {
    log.wait(supervisor.get(), stopped_job != 0 ? stopped_poll : Seconds::max());
    const auto request = receive_message<DetectorRequest>(supervisor);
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

constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

/// A parent is not notified when its child makes a process group. Programs do that as they start, so the supervisor
/// checks after delays that double from the first value to the last, and whenever a signal wakes it.
constexpr std::chrono::nanoseconds first_group_check = 2ms;
constexpr std::chrono::nanoseconds last_group_check = 10s;

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

/// Lets `signal` have its default effect on this process, once.
void raise_with_default_action(int signal) {
  const struct sigaction by_default{};
  ::sigaction(signal, &by_default, nullptr);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  ::kill(::getpid(), signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

/// A terminal signals its whole foreground group, except that a hang-up goes to the session's leader alone.
bool came_from_terminal(const siginfo_t& signal) {
  const int number = signal.si_signo;
  return signal.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGTSTP ||
                                         number == SIGTTIN || number == SIGTTOU || number == SIGWINCH);
}

}  // namespace

GroupSignalDetector::GroupSignalDetector() : child_(Child::start(serve_supervisor)) {
  receive_message<bool>(child_.socket, detector_timeout);
}

bool GroupSignalDetector::has_received(int signal) {
  // Discard late replies to earlier requests.
  while (receive_message<bool>(child_.socket)) {
  }
  return send_message(child_.socket, DetectorRequest{.signal = signal}) &&
         receive_message<bool>(child_.socket, detector_timeout).value_or(false);
}

bool GroupSignalDetector::join(int group) const { return child_.pid != 0 && ::setpgid(child_.pid, group) == 0; }

void GroupSignalDetector::wake_supervisor_after(int job) const {
  send_message(child_.socket, DetectorRequest{.stopped_job = job});
}

void GroupSignalDetector::note_ended(int pid) {
  if (pid == child_.pid) child_.pid = 0;
}

Supervisor::InheritedSignals::InheritedSignals() {
  const sigset_t all = all_signals();
  ::pthread_sigmask(SIG_BLOCK, &all, &mask);
  // If SIGCHLD were ignored, the kernel would discard the job's exit status.
  const struct sigaction by_default{};
  ::sigaction(SIGCHLD, &by_default, &on_child);
}

Supervisor::Launch Supervisor::launch(const std::vector<std::string>& command, const Preload& preload) {
  std::vector<std::string> words = command;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  auto [ours, theirs] = message_pair();
  ::sigpending(&early_);
  job_ = ::fork();
  if (job_ == 0) {
    ::sigaction(SIGCHLD, &inherited_.on_child, nullptr);
    ::pthread_sigmask(SIG_SETMASK, &inherited_.mask, nullptr);
    send_message(theirs, exec_job(arguments.data(), preload));
    ::_exit(not_found_status);
  }
  const int fork_error = errno;
  theirs.reset();
  release_inherited_descriptors();

  // A successful exec closes the socket without sending a message.
  const auto error = job_ < 0 ? fork_error : receive_message<int>(ours, Seconds::max());
  if (!error) return {.pid = job_};
  const bool not_found = *error == ENOENT;
  return {.failure = fmt::format("cannot run {}: {}; check {}", excerpt(command.front()),
                                 not_found ? "command not found" : describe_errno(*error),
                                 not_found ? "its name and PATH" : "that it is an executable file"),
          .failure_status = not_found ? not_found_status : not_executable_status};
}

JobExit Supervisor::wait_for_job(const std::function<void(int)>& on_other_exit) {
  const sigset_t all = all_signals();
  for (auto delay = first_group_check;; delay = std::min(2 * delay, 2 * last_group_check)) {
    siginfo_t signal{};
    const timespec timeout{.tv_sec = delay / 1s, .tv_nsec = (delay % 1s).count()};
    const int number = ::sigtimedwait(&all, &signal, delay <= last_group_check ? &timeout : nullptr);
    follow_job_group();
    if (number == SIGCHLD) {
      if (const auto exit = reap(on_other_exit)) {
        move_terminal(job_group_, ::getpgrp());
        return *exit;
      }
    } else if (number > 0) {
      relay(signal);
    }
  }
}

/// Some programs, such as `timeout`, make a process group of their own. Without oomcast, such a program would already
/// lead the foreground group and keep the terminal. So its new group is given the terminal here.
void Supervisor::follow_job_group() {
  const int group = ::getpgid(job_);
  if (group < 0 || group == job_group_) return;
  job_group_ = group;
  if (detector_.join(group)) detector_group_ = group;
  // A process that read the terminal in the meantime has been stopped by SIGTTIN.
  if (move_terminal(::getpgrp(), group)) ::kill(-group, SIGCONT);
}

bool Supervisor::move_terminal(int from, int to) {
  if (from == to || ::getpgrp() != ::getpid()) return false;
  const Descriptor terminal(::open("/dev/tty", O_RDWR | O_CLOEXEC));
  return terminal && ::tcgetpgrp(terminal.get()) == from && ::tcsetpgrp(terminal.get(), to) == 0;
}

std::optional<JobExit> Supervisor::reap(const std::function<void(int)>& on_other_exit) {
  int status = 0;
  for (int pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (pid == job_ && WIFEXITED(status)) return JobExit{.code = WEXITSTATUS(status)};
    if (pid == job_ && WIFSIGNALED(status)) return JobExit{.signal = WTERMSIG(status)};
    if (pid == job_) {
      // The shell gives its prompt back only when its own child has stopped.
      detector_.wake_supervisor_after(job_);
      raise_with_default_action(WSTOPSIG(status));
      detector_.wake_supervisor_after(0);
    } else if (!WIFSTOPPED(status)) {
      detector_.note_ended(pid);
      on_other_exit(pid);
    }
  }
  return std::nullopt;
}

void Supervisor::relay(const siginfo_t& signal) {
  const bool is_our_own = signal.si_code == SI_USER && signal.si_pid != 0 &&
                          (signal.si_pid == ::getpid() || signal.si_pid == detector_.pid());
  if (is_our_own) return;
  const bool from_terminal = came_from_terminal(signal);
  interrupted_from_terminal_ = interrupted_from_terminal_ || (from_terminal && signal.si_signo == SIGINT);
  const int number = signal.si_signo;
  if (number == SIGCONT) move_terminal(::getpgrp(), job_group_);

  const bool has_own_group = job_group_ != ::getpgrp();
  // A SIGCONT that the detector received in the job's group may have come from the supervisor itself.
  const bool reached_job =
      detector_.has_received(number) && detector_group_ == job_group_ && (!has_own_group || number != SIGCONT);
  const bool before_the_job = sigismember(&early_, number) == 1;
  sigdelset(&early_, number);
  if (!before_the_job && (reached_job || (from_terminal && !has_own_group))) return;
  // Signals from the terminal and from a shell's `fg` are meant for the job's whole group.
  ::kill(has_own_group && (from_terminal || number == SIGCONT) ? -job_group_ : job_, number);
}

void Supervisor::pass_on_interrupt(const JobExit& exit) const {
  // The leader of a session has no shell above it.
  if (exit.signal == SIGINT && interrupted_from_terminal_ && ::getsid(0) != ::getpid())
    raise_with_default_action(SIGINT);
}

}  // namespace oomcast::run
