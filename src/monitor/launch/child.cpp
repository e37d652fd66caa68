#include "monitor/launch/child.hpp"

#include <fcntl.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "collect/system_files.hpp"
#include "core/message.hpp"
#include "core/text.hpp"

namespace oomcast::monitor {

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

void release_inherited_descriptors() {
  const Descriptor null(::open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const auto& entry : collect::SystemFiles().list("/proc/self/fd")) {
    const int number = to_number<int>(entry.name).value_or(STDERR_FILENO);
    // Our own all close on exec, and so none that came through an exec does.
    if (number == STDERR_FILENO || ::fcntl(number, F_GETFD) != 0) continue;
    if (number < STDERR_FILENO) {
      ::dup2(null.get(), number);
    } else {
      ::close(number);
    }
  }
}

}  // namespace oomcast::monitor
