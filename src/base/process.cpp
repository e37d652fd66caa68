#include "base/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "base/text.hpp"

namespace oomcast {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

int spawn(Spawn program) {
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  const auto redirect = [&](int stream, int source) {
    if (source >= 0) return ::posix_spawn_file_actions_adddup2(&actions, source, stream);
    return ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  };
  redirect(STDIN_FILENO, program.input);
  redirect(STDOUT_FILENO, program.output);
  redirect(STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(
      &attributes, program.is_independent ? POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP);

  const auto environment = program.environment ? pointers_to(*program.environment) : std::vector<char*>();
  int pid = 0;
  const int error =
      ::posix_spawn(&pid, program.path.c_str(), &actions, &attributes, pointers_to(program.arguments).data(),
                    program.environment ? environment.data() : environ);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? pid : 0;
}

void release_inherited_descriptors() {
  const Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int number = to_number<int>(entry.path().filename().string()).value_or(STDERR_FILENO);
    // oomcast's own descriptors are all close-on-exec, and an inherited descriptor never is.
    if (number == STDERR_FILENO || ::fcntl(number, F_GETFD) != 0) continue;
    if (number < STDERR_FILENO) {
      ::dup2(null.get(), number);
    } else {
      ::close(number);
    }
  }
}

Child Child::start(const std::function<void(Descriptor&)>& body) {
  auto [ours, theirs] = message_pair();
  const int pid = ::fork();
  if (pid < 0) return {};
  if (pid > 0) return {pid, std::move(ours)};
  ours.reset();
  release_inherited_descriptors();
  body(theirs);
  ::_exit(0);
}

void Child::stop() {
  if (pid == 0) return;
  ::kill(pid, SIGKILL);
  while (receive_message<char>(socket, 100ms)) {
  }
  ::waitpid(std::exchange(pid, 0), nullptr, socket ? WNOHANG : 0);
}

}  // namespace oomcast
