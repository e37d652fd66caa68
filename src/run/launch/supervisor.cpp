#include "run/launch/supervisor.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "collect/proc/system_files.hpp"

namespace oomcast::run {

namespace {

constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

/// Nothing tells a parent that its child has made a process group. Programs do it as they start, so the supervisor
/// looks after waits that double from the first of these to the last, and whenever a signal wakes it.
constexpr std::chrono::nanoseconds first_look = 2ms;
constexpr std::chrono::nanoseconds last_look = 10s;

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

/// Lets `signal` have its default effect on this process, once.
void suffer(int signal) {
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

Supervisor::Inheritance::Inheritance() {
  const sigset_t all = all_signals();
  ::pthread_sigmask(SIG_BLOCK, &all, &mask);
  // Were SIGCHLD ignored, the job's status would be thrown away.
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
    ::sigaction(SIGCHLD, &inheritance_.on_child, nullptr);
    ::pthread_sigmask(SIG_SETMASK, &inheritance_.mask, nullptr);
    send_message(theirs, exec_job(arguments.data(), preload));
    ::_exit(not_found_status);
  }
  const int fork_error = errno;
  theirs.reset();
  release_inherited_descriptors();

  // A successful exec closes the socket without a word.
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
  for (auto look = first_look;; look = std::min(2 * look, 2 * last_look)) {
    siginfo_t signal{};
    const timespec timeout{.tv_sec = look / 1s, .tv_nsec = (look % 1s).count()};
    const int number = ::sigtimedwait(&all, &signal, look <= last_look ? &timeout : nullptr);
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

/// `timeout`, for one, makes a group of its own. Started alone it would lead the shell's group already and keep the
/// terminal, so it is given the terminal here.
void Supervisor::follow_job_group() {
  const int group = ::getpgid(job_);
  if (group < 0 || group == job_group_) return;
  job_group_ = group;
  if (witness_.join(group)) witness_group_ = group;
  // Whatever read the terminal meanwhile has been stopped for it.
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
      witness_.wake_us_after(job_);
      suffer(WSTOPSIG(status));
      witness_.wake_us_after(0);
    } else if (!WIFSTOPPED(status)) {
      witness_.note_ended(pid);
      on_other_exit(pid);
    }
  }
  return std::nullopt;
}

void Supervisor::relay(const siginfo_t& signal) {
  const bool is_our_own = signal.si_code == SI_USER && signal.si_pid != 0 &&
                          (signal.si_pid == ::getpid() || signal.si_pid == witness_.pid());
  if (is_our_own) return;
  const bool from_terminal = came_from_terminal(signal);
  interrupted_from_terminal_ = interrupted_from_terminal_ || (from_terminal && signal.si_signo == SIGINT);
  const int number = signal.si_signo;
  if (number == SIGCONT) move_terminal(::getpgrp(), job_group_);

  const bool has_own_group = job_group_ != ::getpgrp();
  // A SIGCONT that the witness saw in the job's group may have been our own.
  const bool witnessed = witness_.saw(number) && witness_group_ == job_group_ && (!has_own_group || number != SIGCONT);
  const bool before_the_job = sigismember(&early_, number) == 1;
  sigdelset(&early_, number);
  if (!before_the_job && (witnessed || (from_terminal && !has_own_group))) return;
  // The terminal and a shell's `fg` mean the whole job.
  ::kill(has_own_group && (from_terminal || number == SIGCONT) ? -job_group_ : job_, number);
}

void Supervisor::pass_on_interrupt(const JobExit& exit) const {
  // The leader of a session has no shell above it.
  if (exit.signal == SIGINT && interrupted_from_terminal_ && ::getsid(0) != ::getpid()) suffer(SIGINT);
}

}  // namespace oomcast::run
