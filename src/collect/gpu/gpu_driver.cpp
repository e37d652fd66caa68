#include "collect/gpu/gpu_driver.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "base/descriptor.hpp"
#include "base/process.hpp"
#include "base/units.hpp"
#include "collect/gpu/nvml_library.hpp"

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

namespace {

/// Each helper that hangs may be stuck for good, so only a few are started.
constexpr int most_failures = 3;
/// A helper that has worked for this long makes up for those before it.
constexpr Seconds good_record = 1h;
/// Each try for an absent driver starts a process, and a node without GPUs tries for ever.
constexpr int timeouts_between_tries = 3;
/// `collect` is called at least once a second.
constexpr Seconds longest_absence = 1500ms;

std::string describe(nvml::Status status) {
  if (status == nvml::driver_not_loaded) return "no NVIDIA driver";
  if (status == nvml::version_mismatch)
    return "the NVIDIA driver and its library differ in version (a reboot mends that)";
  return fmt::format("the NVIDIA driver refused with NVML error {} (try nvidia-smi)", status);
}

}  // namespace

void GpuDriver::start_helper(Seconds now) {
  helper_.emplace("/proc/self/exe", options_.period);
  // Without persistence mode, the first call has to start the driver on every GPU.
  deadline_ = now + 3 * options_.timeout;
  restart_at_.reset();
  started_at_ = now;
}

std::vector<GpuDriver::Round> GpuDriver::collect(Seconds now, Observation& mishaps) {
  // If we were suspended, as by `scontrol suspend` or `docker pause`, so was the helper.
  if (const Seconds away = now - std::exchange(last_call_, now); away > longest_absence) deadline_ += away;
  if (restart_at_ && now >= *restart_at_) start_helper(now);
  std::vector<Round> rounds;
  while (helper_) {
    const auto message = receive_message<GpuMessage>(helper_->socket());
    if (!message) {
      const bool alive = static_cast<bool>(helper_->socket());
      if (!alive || now > deadline_) give_up_on_helper(now, alive, mishaps);
      break;
    }
    deadline_ = now + options_.period + options_.timeout;
    if (const auto* state = std::get_if<GpuState>(&*message)) {
      round_.states.push_back(*state);
    } else if (const auto* fault = std::get_if<GpuFault>(&*message)) {
      round_.faults.push_back(*fault);
    } else if (const auto* end = std::get_if<GpuRoundEnd>(&*message)) {
      rounds.emplace_back(std::exchange(round_, {})).time = end->at - options_.origin;
      has_answered_ = true;
      is_unavailable_ = false;
      problem_.clear();
    } else {
      note_unavailable(now, std::get<GpuUnavailable>(*message).status, mishaps);
    }
  }
  return rounds;
}

void GpuDriver::note_unavailable(Seconds now, nvml::Status status, Observation& mishaps) {
  helper_.reset();
  if (options_.awaits_driver) restart_at_ = now + timeouts_between_tries * options_.timeout;
  if (std::exchange(is_unavailable_, true)) return;
  if (has_answered_ || !problem_.empty()) {
    const std::string_view next = restart_at_ ? "trying again shortly" : "GPUs are no longer watched";
    mishaps.notices.push_back(fmt::format("{}; {}", describe(status), next));
  } else {
    problem_ = describe(status);
  }
}

void GpuDriver::give_up_on_helper(Seconds now, bool hung, Observation& mishaps) {
  helper_.reset();
  round_.states.clear();
  if (!has_answered_) problem_ = "no answer from the NVIDIA driver";
  if (now - started_at_ > good_record) failures_ = 0;
  if (++failures_ < most_failures) restart_at_ = now + failures_ * options_.timeout;
  const std::string_view next = restart_at_ ? "trying again shortly" : "GPUs are no longer watched";
  if (hung) {
    mishaps.events.push_back(
        {now, EventKind::gpu_unresponsive,
         fmt::format("the NVIDIA driver has not answered for {}; {}", format_duration(options_.timeout), next)});
  } else {
    mishaps.notices.push_back(fmt::format("the process that reads the GPUs has died; {}", next));
  }
}

}  // namespace oomcast::collect
