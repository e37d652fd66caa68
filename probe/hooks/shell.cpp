// system and popen. libc's versions start the shell by a call that cannot be hooked, so they are replaced with ones
// that do what POSIX and glibc do, through the hooked posix_spawn.
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "probe/hooks/hooks.hpp"

namespace oomcast::probe {
namespace {

/// Guards all the variables in this file.
class ShellLock {
 public:
  ShellLock() { ::pthread_mutex_lock(&process.shell_mutex); }
  ShellLock(const ShellLock&) = delete;
  ShellLock& operator=(const ShellLock&) = delete;
  ~ShellLock() { ::pthread_mutex_unlock(&process.shell_mutex); }
};

int spawn_shell(pid_t& pid, const char* command, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes) {
  const std::array<const char*, 4> arguments{"sh", "-c", command, nullptr};
  // NOLINTNEXTLINE(*-const-cast): exec takes a list of `char*`.
  return ::posix_spawn(&pid, "/bin/sh", actions, attributes, const_cast<char* const*>(arguments.data()), environ);
}

/// The child's status, or -1.
int wait_for(pid_t pid) {
  int status = -1;
  while (::waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

int wait_without_cancellation(pid_t pid) {
  int before = 0;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
  const int status = wait_for(pid);
  ::pthread_setcancelstate(before, nullptr);
  return status;
}

/// The terminal's signals are ignored for as long as any thread is in `system`.
constexpr std::array terminal_signals{SIGINT, SIGQUIT};
std::array<struct sigaction, terminal_signals.size()> saved_actions;
int threads_in_system = 0;

/// Returns the terminal signals that the job itself does not ignore.
sigset_t ignore_terminal_signals() {
  const ShellLock lock;
  struct sigaction ignore{};
  ignore.sa_handler = SIG_IGN;
  sigset_t not_ignored;
  sigemptyset(&not_ignored);
  for (std::size_t i = 0; i < terminal_signals.size(); ++i) {
    if (threads_in_system == 0) ::sigaction(terminal_signals[i], &ignore, &saved_actions[i]);
    if (saved_actions[i].sa_handler != SIG_IGN) sigaddset(&not_ignored, terminal_signals[i]);
  }
  ++threads_in_system;
  return not_ignored;
}

void restore_terminal_signals() {
  const ShellLock lock;
  if (--threads_in_system > 0) return;
  for (std::size_t i = 0; i < terminal_signals.size(); ++i)
    ::sigaction(terminal_signals[i], &saved_actions[i], nullptr);
}

/// If the thread is cancelled while it waits, the shell is killed.
int wait_or_kill(pid_t pid) {
  int status = -1;
  pthread_cleanup_push(
      [](void* child) {
        ::kill(*static_cast<pid_t*>(child), SIGKILL);
        wait_without_cancellation(*static_cast<pid_t*>(child));
        restore_terminal_signals();
      },
      &pid);
  status = wait_for(pid);
  pthread_cleanup_pop(0);
  return status;
}

int run_shell(const char* command) {
  const sigset_t not_ignored = ignore_terminal_signals();
  sigset_t blocked;
  sigset_t mask;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &mask);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &mask);
  ::posix_spawnattr_setsigdefault(&attributes, &not_ignored);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int error = spawn_shell(pid, command, nullptr, &attributes);
  ::posix_spawnattr_destroy(&attributes);

  const int status = error == 0 ? wait_or_kill(pid) : W_EXITCODE(127, 0);
  restore_terminal_signals();
  ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  if (error != 0) errno = error;
  return status;
}

/// A stream from popen that is still open.
struct Pipe {
  FILE* stream;
  pid_t shell;
  Pipe* next;
};
std::atomic<Pipe*> open_pipes;

int no_close(FILE* /*unused*/) { return EOF; }
using Fclose = Next<"fclose", &no_close>;

/// Starts the shell with `end` as its descriptor `target`, and with none of the earlier pipes.
int connect_shell(Pipe& pipe, const char* command, int end, int target) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  const ShellLock lock;
  int error = ::posix_spawn_file_actions_adddup2(&actions, end, target);
  for (const Pipe* other = open_pipes; other != nullptr && error == 0; other = other->next) {
    if (::fileno(other->stream) != target)
      error = ::posix_spawn_file_actions_addclose(&actions, ::fileno(other->stream));
  }
  // Before glibc 2.29, copying a descriptor onto itself leaves it to be closed at exec.
  if (end == target) ::fcntl(end, F_SETFD, 0);
  if (error == 0) error = spawn_shell(pipe.shell, command, &actions, nullptr);
  ::posix_spawn_file_actions_destroy(&actions);
  pipe.next = open_pipes;
  if (error == 0) open_pipes = &pipe;
  return error;
}

FILE* open_pipe(const char* command, std::string_view mode) {
  const auto has = [&](char letter) { return mode.find(letter) != std::string_view::npos; };
  const bool reads = has('r');
  if (reads == has('w') || mode.find_first_not_of("rwe") != std::string_view::npos) {
    errno = EINVAL;
    return nullptr;
  }
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return nullptr;
  const auto [ours, theirs] = reads ? std::pair(ends[0], ends[1]) : std::pair(ends[1], ends[0]);
  auto* const pipe = static_cast<Pipe*>(std::malloc(sizeof(Pipe)));
  FILE* const stream = pipe != nullptr ? ::fdopen(ours, reads ? "r" : "w") : nullptr;
  if (stream != nullptr) pipe->stream = stream;
  const int error = stream != nullptr ? connect_shell(*pipe, command, theirs, reads ? 1 : 0) : ENOMEM;
  ::syscall(SYS_close, theirs);
  if (error == 0) {
    if (!has('e')) ::fcntl(ours, F_SETFD, 0);
    return stream;
  }
  stream != nullptr ? Fclose::call(stream) : ::syscall(SYS_close, ours);
  std::free(pipe);
  errno = error;
  return nullptr;
}

/// Takes `stream` off the list, and returns the pid of its shell. Returns 0 if the stream is not from popen.
pid_t forget_pipe(FILE* stream) {
  const ShellLock lock;
  Pipe* before = nullptr;
  Pipe* pipe = open_pipes;
  while (pipe != nullptr && pipe->stream != stream) pipe = (before = pipe)->next;
  if (pipe == nullptr) return 0;
  if (before != nullptr) {
    before->next = pipe->next;
  } else {
    open_pipes = pipe->next;
  }
  const pid_t shell = pipe->shell;
  std::free(pipe);
  return shell;
}

/// In glibc, pclose and fclose are one function, and programs rely on that.
int close_stream(FILE* stream) {
  const pid_t shell = open_pipes != nullptr ? forget_pipe(stream) : 0;
  const int result = Fclose::call(stream);
  const int status = shell != 0 ? wait_without_cancellation(shell) : 0;
  return status != 0 ? status : result;
}

}  // namespace

void resolve_shell_functions() { Fclose::resolve(); }

/// Without a command, the caller asks whether there is a shell.
OOMCAST_HOOK int system(const char* command) {
  return command != nullptr ? run_shell(command) : static_cast<int>(run_shell("exit 0") == 0);
}

OOMCAST_HOOK FILE* popen(const char* command, const char* mode) { return open_pipe(command, mode); }
OOMCAST_HOOK int pclose(FILE* stream) { return close_stream(stream); }
OOMCAST_HOOK int fclose(FILE* stream) { return close_stream(stream); }

}  // namespace oomcast::probe
