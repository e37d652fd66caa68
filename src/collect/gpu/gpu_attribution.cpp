#include "collect/gpu/gpu_attribution.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// A CUDA context alone takes more than this.
constexpr Bytes context_size = 64_MiB;
/// A neighbour that exits is listed for a moment after its pid has gone.
constexpr int rounds_to_distrust_pids = 2;
/// A failing GPU reports the same fault many times a second.
constexpr Seconds fault_quiet_time = 10min;

/// The Xids that training jobs meet most, from NVIDIA's catalogue.
std::string_view meaning_of_xid(std::uint64_t xid) {
  switch (xid) {
    case 13:
    case 31:
    case 43: return "a kernel faulted, usually through a bad memory access in a program on this GPU";
    case 48:
    case 94:
    case 95: return "an uncorrected memory error";
    case 63:
    case 64: return "faulty memory is being retired";
    case 74: return "an NVLink error";
    case 79: return "the GPU has fallen off the bus";
    case 119:
    case 120: return "the GPU's firmware failed or timed out";
    default: return "see NVIDIA's Xid catalogue";
  }
}

std::string describe(const GpuFault& fault) {
  if (fault.kind == EventKind::gpu_xid)
    return fmt::format("GPU {} reported Xid {}: {}", fault.index, fault.xid, meaning_of_xid(fault.xid));
  if (fault.kind == EventKind::gpu_ecc)
    return fmt::format("GPU {} had an uncorrected ECC error; results since may be wrong", fault.index);
  return fmt::format("GPU {} is lost: it has fallen off the bus or needs a reset", fault.index);
}

void add_gauges(const SeriesId& id, const GpuState& state, Observation& observation) {
  if (state.used) observation.gauges.push_back({id, "device_used_bytes", state.used->count()});
  if (state.utilization_percent)
    observation.gauges.push_back({id, "utilization_percent", 1.0 * *state.utilization_percent});
  if (state.temperature_c) observation.gauges.push_back({id, "temperature_c", 1.0 * *state.temperature_c});
}

}  // namespace

GpuId id_of(const GpuState& state) { return {state.index, state.mig_slot}; }

std::vector<const GpuState*> GpuAttribution::visible(std::span<const GpuState> states) const {
  std::vector<const GpuState*> all;
  for (const GpuState& state : states) all.push_back(&state);
  if (!options_.visible_devices) return all;

  std::vector<const GpuState*> chosen;
  for (const std::string_view word : words(*options_.visible_devices, ", ")) {
    const auto index = to_number<unsigned>(word);
    const std::size_t before = chosen.size();
    std::ranges::copy_if(all, std::back_inserter(chosen), [&](const GpuState* state) {
      return index ? state->index == *index : state->uuid.view().starts_with(word);
    });
    // An index that NVML does not know was meant for the numbering outside this container or allocation.
    if (chosen.empty() && index) return all;
    if (chosen.size() == before) break;  // CUDA too stops at the first entry that it does not know.
  }
  return chosen;
}

void GpuAttribution::observe(const Round& round, Observation& observation) {
  const bool matched_before = pids_match_;
  for (const GpuState& state : round.states) {
    pids_match_ = pids_match_ || std::ranges::any_of(state.processes(), [&](const GpuProcess& process) {
                    return process.used && round.job_pids.contains(process.pid);
                  });
  }
  // The GPUs that were watched whole, for want of better, may have been a neighbour's.
  if (pids_match_ != matched_before) cards_in_use_.clear();
  const auto shown = visible(round.states);
  for (const GpuState* state : shown) cards_visible_.insert(state->index);
  for (const GpuState& state : round.states)
    observe_gpu(round, state, std::ranges::count(shown, &state) > 0, observation);
  report_faults(round, observation);
}

void GpuAttribution::observe_gpu(const Round& round, const GpuState& state, bool is_visible, Observation& observation) {
  const SeriesId id = SeriesId::of(id_of(state));
  Gpu& gpu = gpus_[id.gpu];
  if (!gpu.first_used) gpu.first_used = state.used;
  // A list that fails once says nothing of the job, least of all that it holds nothing.
  if (state.lost || (pids_match_ && !state.lists_processes)) return;
  const auto free = state.unified ? round.host_available() : state.free;
  const auto add_reading = [&](Series series, Bytes used) {
    const auto limit = free ? std::optional(used + *free) : std::nullopt;
    observation.readings.push_back(
        {std::move(series), {.time = round.time, .used = used, .limit = limit, .source = Source::nvml}});
  };

  Bytes used;
  std::set<SeriesId> parts;
  for (const GpuProcess& process : state.processes()) {
    if (!process.used || !round.job_pids.contains(process.pid)) continue;
    const SeriesId part = SeriesId::of(id.gpu, process.pid);
    add_reading({part, {{"pid", std::to_string(process.pid)}}}, *process.used);
    parts.insert(part);
    used += *process.used;
  }
  std::ranges::set_difference(gpu.parts, parts, std::back_inserter(observation.ended));
  gpu.parts = std::move(parts);

  const bool whole_device = !pids_match_ && is_visible && (gpu.whole_device || needs_fallback(round, state, gpu));
  if (!std::exchange(gpu.whole_device, whole_device) && whole_device) {
    observation.notices.push_back(
        fmt::format("the driver does not say which processes on {} are this job's (usual in a "
                    "container), so all that is used there counts, a neighbour's too",
                    id.name()));
  }
  if (whole_device || !gpu.parts.empty()) {
    cards_in_use_.insert(state.index);
    gpu.in_use = true;
  }
  if (!gpu.in_use || (whole_device && !state.used)) return;

  const Labels labels{{"uuid", printable(state.uuid.view())},
                      {"model", printable(state.model.view())},
                      {"scope", whole_device ? "device" : "job"}};
  add_reading({id, labels}, whole_device ? state.used.value_or(Bytes()) : used);
  add_gauges(id, state, observation);
}

bool GpuAttribution::needs_fallback(const Round& round, const GpuState& state, Gpu& gpu) const {
  if (!state.used || !gpu.first_used) return false;
  const auto listed = state.processes();
  if (std::ranges::any_of(listed, [&](const GpuProcess& process) { return round.job_pids.contains(process.pid); }))
    return true;

  // In a PID namespace, drivers up to 535.104 list the host's pids, and those up to 560 list nothing.
  const bool foreign_pids =
      std::ranges::any_of(listed, [&](const GpuProcess& process) { return !round.pid_exists(process.pid); });
  const bool untold = !state.lists_processes || foreign_pids || (options_.in_pid_namespace && listed.empty());
  const bool may_be_ours = *state.used >= (options_.job_is_new ? *gpu.first_used : Bytes()) + context_size;
  gpu.unmatched_rounds = untold && may_be_ours ? gpu.unmatched_rounds + 1 : 0;
  return gpu.unmatched_rounds >= rounds_to_distrust_pids;
}

void GpuAttribution::report_faults(const Round& round, Observation& observation) {
  std::vector<GpuFault> faults(round.faults.begin(), round.faults.end());
  for (const GpuState& state : round.states) {
    if (!std::exchange(gpus_[id_of(state)].lost, state.lost) && state.lost)
      faults.push_back({state.index, EventKind::gpu_lost});
  }
  // Until the job has picked its GPUs, any that it may pick is its concern.
  const auto& ours = cards_in_use_.empty() ? cards_visible_ : cards_in_use_;
  for (const GpuFault& fault : faults) {
    if (!ours.contains(fault.index)) continue;
    const auto [last, is_first] = reported_.try_emplace({fault.index, fault.kind, fault.xid}, round.time);
    if (!is_first && round.time - last->second < fault_quiet_time) continue;
    last->second = round.time;
    observation.events.push_back({round.time, fault.kind, describe(fault)});
  }
}

GpuAttribution::Round round_for(const GpuDriver::Round& heard, std::span<const Process> processes,
                                const SystemFiles& files) {
  GpuAttribution::Round round{
      .time = heard.time,
      .states = heard.states,
      .faults = heard.faults,
      .pid_exists = [](int pid) { return pid > 0 && (::kill(pid, 0) == 0 || errno == EPERM); },
      .host_available = [&files] { return size_field(files.read("/proc/meminfo").value_or(""), "MemAvailable"); }};
  for (const Process& process : processes) round.job_pids.insert(process.stat.key.pid);
  return round;
}

}  // namespace oomcast::collect
