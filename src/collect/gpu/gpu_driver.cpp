#include "collect/gpu/gpu_driver.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <utility>

#include "base/process.hpp"

namespace oomcast::collect {
namespace {

/// A helper that hangs may stay stuck for ever, so only a few are started.
constexpr int most_failures = 3;
/// Earlier failures are forgotten once a helper has worked for this long.
constexpr Seconds failure_reset_time = 1h;
/// Each retry for an absent driver starts a process, and a node without GPUs retries for ever. So retries are rare.
constexpr int timeouts_between_retries = 3;
/// `collect` is called at least once a second, so a longer gap means that oomcast was suspended.
constexpr Seconds longest_call_gap = 1500ms;

std::string describe_status(nvml::Status status) {
  if (status == nvml::driver_not_loaded) return "no NVIDIA driver";
  if (status == nvml::version_mismatch)
    return "the NVIDIA driver and its library differ in version (a reboot fixes that)";
  return fmt::format("the NVIDIA driver refused with NVML error {} (try nvidia-smi)", status);
}

}  // namespace

NvmlHelper::NvmlHelper(const std::string& executable, Seconds period) {
  auto [ours, theirs] = message_pair();
  // The helper gets no standard output. If it is stuck, it outlives oomcast, and would keep a pipeline open.
  pid_ = spawn({.path = executable,
                .arguments = {"oomcast", std::string(nvml_helper_command), std::to_string(period.count())},
                .input = theirs.get()});
  if (pid_ != 0) socket_ = std::move(ours);
}

NvmlHelper::~NvmlHelper() {
  if (pid_ == 0) return;
  ::kill(pid_, SIGKILL);
  // The helper's socket closes when it dies. A helper that is stuck in the driver is abandoned.
  constexpr int most_messages = 64;
  for (int i = 0; i < most_messages && receive_message<GpuMessage>(socket_, 100ms); ++i) {
  }
  ::waitpid(pid_, nullptr, socket_ ? WNOHANG : 0);
}

void GpuDriver::start_helper(Seconds now) {
  helper_.emplace("/proc/self/exe", options_.period);
  // Without persistence mode, the first call has to start the driver on every GPU.
  deadline_ = now + 3 * options_.timeout;
  restart_at_.reset();
  started_at_ = now;
}

std::vector<GpuDriver::Poll> GpuDriver::collect(Seconds now, Tick& problems) {
  // If we were suspended, as by `scontrol suspend` or `docker pause`, so was the helper.
  if (const Seconds gap = now - std::exchange(last_call_, now); gap > longest_call_gap) deadline_ += gap;
  if (restart_at_ && now >= *restart_at_) start_helper(now);
  std::vector<Poll> polls;
  while (helper_) {
    const auto message = receive_message<GpuMessage>(helper_->socket());
    if (!message) {
      const bool alive = static_cast<bool>(helper_->socket());
      if (!alive || now > deadline_) drop_helper(now, alive, problems);
      break;
    }
    deadline_ = now + options_.period + options_.timeout;
    if (const auto* state = std::get_if<GpuState>(&*message)) {
      poll_.states.push_back(*state);
    } else if (const auto* fault = std::get_if<GpuFault>(&*message)) {
      poll_.faults.push_back(*fault);
    } else if (const auto* end = std::get_if<GpuPollEnd>(&*message)) {
      polls.emplace_back(std::exchange(poll_, {})).time = end->at - options_.origin;
      has_answered_ = true;
      is_unavailable_ = false;
      problem_.clear();
    } else {
      note_unavailable(now, std::get<GpuUnavailable>(*message).status, problems);
    }
  }
  return polls;
}

void GpuDriver::note_unavailable(Seconds now, nvml::Status status, Tick& problems) {
  helper_.reset();
  if (options_.awaits_driver) restart_at_ = now + timeouts_between_retries * options_.timeout;
  if (std::exchange(is_unavailable_, true)) return;
  if (has_answered_ || !problem_.empty()) {
    const std::string_view next = restart_at_ ? "trying again shortly" : "GPUs are no longer watched";
    problems.notices.push_back(fmt::format("{}; {}", describe_status(status), next));
  } else {
    problem_ = describe_status(status);
  }
}

void GpuDriver::drop_helper(Seconds now, bool hung, Tick& problems) {
  helper_.reset();
  poll_.states.clear();
  if (!has_answered_) problem_ = "no answer from the NVIDIA driver";
  if (now - started_at_ > failure_reset_time) failures_ = 0;
  if (++failures_ < most_failures) restart_at_ = now + failures_ * options_.timeout;
  const std::string_view next = restart_at_ ? "trying again shortly" : "GPUs are no longer watched";
  if (hung) {
    problems.events.push_back(
        {now, EventKind::gpu_unresponsive,
         fmt::format("the NVIDIA driver has not answered for {}; {}", format_duration(options_.timeout), next)});
  } else {
    problems.notices.push_back(fmt::format("the process that reads the GPUs has died; {}", next));
  }
}

}  // namespace oomcast::collect
