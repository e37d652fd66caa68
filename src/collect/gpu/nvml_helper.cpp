#include "collect/gpu/nvml_helper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "collect/gpu/nvml_library.hpp"
#include "core/message.hpp"
#include "core/spawn.hpp"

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
  // A helper stuck in the driver outlives us, and must not keep a pipeline waiting for the end of its output.
  pid_ = spawn({.path = executable,
                .arguments = {"oomcast", std::string(nvml_helper_command), std::to_string(period.count())},
                .input = theirs.get()});
  if (pid_ != 0) socket_ = std::move(ours);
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
