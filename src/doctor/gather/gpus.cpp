#include "doctor/gather/gpus.hpp"

#include "base/descriptor.hpp"
#include "collect/gpu/gpu_driver.hpp"
#include "collect/gpu/messages.hpp"

namespace oomcast::doctor {
namespace {

Gpu gpu_from(const collect::GpuState& state) {
  Gpu gpu{.index = state.index,
          .is_mig = state.mig_slot.has_value(),
          .is_lost = state.lost,
          .uuid = std::string(state.uuid.view()),
          .model = std::string(state.model.view()),
          .used = state.used,
          .utilization_percent = state.utilization_percent};
  if (state.capability) gpu.capability = Version::of({state.capability->major, state.capability->minor});
  if (!state.lists_processes) return gpu;
  auto& users = gpu.users.emplace();
  for (const collect::GpuProcess& process : state.processes()) {
    const auto stat = collect::read_stat(collect::SystemFiles(), process.pid);
    users.push_back({process.pid, stat ? stat->name : "", process.used});
  }
  return gpu;
}

Driver unavailable_driver(collect::nvml::Status status) {
  if (status == collect::nvml::driver_not_loaded) return {.state = Driver::State::absent};
  if (status == collect::nvml::version_mismatch) return {.state = Driver::State::mismatched};
  return {.state = Driver::State::refusing, .refusal = status};
}

}  // namespace

Driver read_driver(Deadline deadline) {
  collect::NvmlHelper helper("/proc/self/exe", 1h);
  Driver driver{.state = Driver::State::working};
  while (const auto message =
             receive_message<collect::GpuMessage>(helper.socket(), deadline - std::chrono::steady_clock::now())) {
    if (std::holds_alternative<collect::GpuRoundEnd>(*message)) return driver;
    if (const auto* refusal = std::get_if<collect::GpuUnavailable>(&*message))
      return unavailable_driver(refusal->status);
    if (const auto* state = std::get_if<collect::GpuState>(&*message)) {
      driver.version = Version::parse(state->driver_version.view());
      driver.gpus.push_back(gpu_from(*state));
    }
  }
  return {.state = Driver::State::silent};
}

}  // namespace oomcast::doctor
