#include "monitor/launch/supervisor.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cerrno>

#include "core/error.hpp"
#include "core/message.hpp"
#include "core/text.hpp"

namespace oomcast::monitor {
namespace {

constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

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

Supervisor::Supervisor() { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

Supervisor::Launch Supervisor::launch(const std::vector<std::string>& command) {
  std::vector<std::string> words = command;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

  auto [ours, theirs] = message_pair();
  ::sigpending(&early_);
  job_ = ::fork();
  if (job_ == 0) {
    ::sigaction(SIGCHLD, &inheritance_.on_child, nullptr);
    ::pthread_sigmask(SIG_SETMASK, &inheritance_.mask, nullptr);
    ::execvp(arguments.front(), arguments.data());
    send_message(theirs, errno);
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
  while (true) {
    siginfo_t signal{};
    if (::sigwaitinfo(&all, &signal) < 0) continue;
    if (signal.si_signo != SIGCHLD) {
      relay(signal);
    } else if (const auto exit = reap(on_other_exit)) {
      return *exit;
    }
  }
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
  const bool to_everyone = witness_.saw(signal.si_signo) || from_terminal;
  const bool before_the_job = sigismember(&early_, signal.si_signo) == 1;
  sigdelset(&early_, signal.si_signo);
  // A job that has made a group of its own hears nothing that is sent to ours.
  if (!to_everyone || before_the_job || ::getpgid(job_) != ::getpgrp()) ::kill(job_, signal.si_signo);
}

void Supervisor::pass_on_interrupt(const JobExit& exit) const {
  // The leader of a session has no shell above it.
  if (exit.signal == SIGINT && interrupted_from_terminal_ && ::getsid(0) != ::getpid()) suffer(SIGINT);
}

}  // namespace oomcast::monitor
