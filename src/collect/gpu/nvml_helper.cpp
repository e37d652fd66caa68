#include "collect/gpu/nvml_helper.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "collect/gpu/nvml_library.hpp"
#include "core/message.hpp"

namespace oomcast::collect {

void serve_nvml(Seconds period) {
  ::prctl(PR_SET_NAME, "oomcast-nvml");
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  Descriptor watcher(STDIN_FILENO);
  NvmlLibrary library;
  if (const nvml::Status status = library.open(); status != nvml::success) {
    send_message(watcher, GpuMessage(GpuUnavailable{status}));
    return;
  }
  while (watcher) {
    const auto begun = std::chrono::steady_clock::now();
    for (const GpuState& state : library.read_states()) send_message(watcher, GpuMessage(state));
    for (const GpuFault& fault : library.read_faults()) send_message(watcher, GpuMessage(fault));
    send_message(watcher, GpuMessage(GpuRoundEnd{begun}));
    // A slow driver gets a rest all the same: its lock is the job's too. Nothing comes this way but the end.
    receive_message<char>(watcher, std::max<Seconds>(period / 2, period - (std::chrono::steady_clock::now() - begun)));
  }
}

NvmlHelper::NvmlHelper(const std::string& executable, Seconds period) {
  auto [ours, theirs] = message_pair();
  posix_spawn_file_actions_t actions{};
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
  // A helper stuck in the driver outlives us, and must not keep a pipeline waiting for the end of its output.
  ::posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // In a group of its own, it is spared the Ctrl-C and Ctrl-Z that are meant for the watcher.
  posix_spawnattr_t attributes{};
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::array<std::string, 3> words{"oomcast", std::string(nvml_helper_command), std::to_string(period.count())};
  const std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  if (::posix_spawn(&pid_, executable.c_str(), &actions, &attributes, arguments.data(), environ) == 0) {
    socket_ = std::move(ours);
  } else {
    pid_ = 0;
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
}

NvmlHelper::~NvmlHelper() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  // Its socket closes as it dies. One that is stuck in the driver is left behind.
  constexpr int most_messages = 64;
  for (int i = 0; i < most_messages && receive_message<GpuMessage>(socket_, 100ms); ++i) {
  }
  ::waitpid(pid_, nullptr, socket_ ? WNOHANG : 0);
}

}  // namespace oomcast::collect
