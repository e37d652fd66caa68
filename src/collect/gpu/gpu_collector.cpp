#include "collect/gpu/gpu_collector.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// A GPU may be in use by the job once its usage has risen by this much. A CUDA context alone takes more.
constexpr Bytes context_size = 64_MiB;
/// The driver lists a process for a moment after it has exited, so one poll with an unknown pid proves nothing.
constexpr int polls_before_fallback = 2;
/// The same fault is reported once in this time, since a failing GPU repeats it many times a second.
constexpr Seconds fault_quiet_time = 10min;

/// The Xids that are most common in training jobs, from NVIDIA's catalogue.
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
    return fmt::format("GPU {} had an uncorrected ECC error; results from now on may be wrong", fault.index);
  return fmt::format("GPU {} is lost: it has fallen off the bus or needs a reset", fault.index);
}

void add_gauges(const SeriesId& id, const GpuState& state, Tick& tick) {
  if (state.used) tick.gauges.push_back({id, "device_used_bytes", state.used->count()});
  if (state.utilization_percent) tick.gauges.push_back({id, "utilization_percent", 1.0 * *state.utilization_percent});
  if (state.temperature_c) tick.gauges.push_back({id, "temperature_c", 1.0 * *state.temperature_c});
}

GpuAttribution::Options attribution_options(const SystemFiles& files, const GpuCollector::Options& options) {
  return {.visible_devices = std::optional<std::string>(variable_in(options.environment, "CUDA_VISIBLE_DEVICES")),
          .job_is_new = options.job_is_new,
          .in_pid_namespace = in_pid_namespace(files)};
}

/// Some drivers list a process in a container with no memory at all, and its memory must not pass for another job's.
std::optional<Bytes> used_by_others(const GpuState& state, const std::set<int>& job_pids) {
  if (!state.used || state.unified) return std::nullopt;
  Bytes own;
  for (const GpuProcess& process : state.processes()) {
    if (!job_pids.contains(process.pid)) continue;
    if (process.used <= Bytes()) return std::nullopt;
    own += process.used.value_or(Bytes());
  }
  return own > Bytes() ? std::optional(at_least_zero(*state.used - own)) : std::nullopt;
}

std::vector<GpuCard> cards_of(const GpuAttribution::Input& input) {
  std::vector<GpuCard> cards;
  for (const GpuState& state : input.states) {
    GpuCard& card = cards.emplace_back(GpuCard{.id = id_of(state),
                                               .uuid = printable(state.uuid.view()),
                                               .model = printable(state.model.view()),
                                               .free = state.unified ? input.host_available() : state.free,
                                               .used = state.used,
                                               .others = used_by_others(state, input.job_pids)});
    for (const GpuProcess& process : state.processes()) {
      if (process.used)
        (input.job_pids.contains(process.pid) ? card.held : card.neighbours)[process.pid] = *process.used;
    }
  }
  return cards;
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

void GpuAttribution::observe(const Input& input, Tick& tick) {
  const bool matched_before = pids_match_;
  for (const GpuState& state : input.states) {
    pids_match_ = pids_match_ || std::ranges::any_of(state.processes(), [&](const GpuProcess& process) {
                    return process.used && input.job_pids.contains(process.pid);
                  });
  }
  // The GPUs that were watched as whole devices until now may have been another job's.
  if (pids_match_ != matched_before) cards_in_use_.clear();
  const auto shown = visible(input.states);
  for (const GpuState* state : shown) cards_visible_.insert(state->index);
  for (const GpuState& state : input.states) observe_gpu(input, state, std::ranges::count(shown, &state) > 0, tick);
  report_faults(input, tick);
}

void GpuAttribution::observe_gpu(const Input& input, const GpuState& state, bool is_visible, Tick& tick) {
  const SeriesId id = SeriesId::of(id_of(state));
  Gpu& gpu = gpus_[id.gpu];
  if (!gpu.first_used) gpu.first_used = state.used;
  // If the process list cannot be read once, that does not mean that the job holds nothing.
  if (state.lost || (pids_match_ && !state.lists_processes)) return;
  const auto free = state.unified ? input.host_available() : state.free;
  const auto add_reading = [&](Series series, Bytes used) {
    const auto limit = free ? std::optional(used + *free) : std::nullopt;
    tick.readings.push_back(
        {std::move(series), {.time = input.time, .used = used, .limit = limit, .source = Source::nvml}});
  };

  Bytes used;
  std::set<SeriesId> parts;
  for (const GpuProcess& process : state.processes()) {
    if (!process.used || !input.job_pids.contains(process.pid)) continue;
    const SeriesId part = SeriesId::of(id.gpu, process.pid);
    add_reading({part, {{"pid", std::to_string(process.pid)}}}, *process.used);
    parts.insert(part);
    used += *process.used;
  }
  std::ranges::set_difference(gpu.parts, parts, std::back_inserter(tick.ended));
  gpu.parts = std::move(parts);

  const bool whole_device = !pids_match_ && is_visible && (gpu.whole_device || needs_fallback(input, state, gpu));
  if (!std::exchange(gpu.whole_device, whole_device) && whole_device) {
    tick.notices.push_back(
        fmt::format("the driver does not say which processes on {} belong to this job, which is common in a "
                    "container; all memory used on that GPU is counted, including that of other jobs",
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
  if (!whole_device) tick.readings.back().sample.others = used_by_others(state, input.job_pids);
  add_gauges(id, state, tick);
}

bool GpuAttribution::needs_fallback(const Input& input, const GpuState& state, Gpu& gpu) const {
  if (!state.used || !gpu.first_used) return false;
  const auto listed = state.processes();
  if (std::ranges::any_of(listed, [&](const GpuProcess& process) { return input.job_pids.contains(process.pid); }))
    return true;

  // In a PID namespace, drivers up to 535.104 list the host's pids, and those up to 560 list nothing.
  const bool foreign_pids =
      std::ranges::any_of(listed, [&](const GpuProcess& process) { return !input.pid_exists(process.pid); });
  const bool pids_are_unknown = !state.lists_processes || foreign_pids || (options_.in_pid_namespace && listed.empty());
  const bool may_be_ours = *state.used >= (options_.job_is_new ? *gpu.first_used : Bytes()) + context_size;
  gpu.unmatched_polls = pids_are_unknown && may_be_ours ? gpu.unmatched_polls + 1 : 0;
  return gpu.unmatched_polls >= polls_before_fallback;
}

void GpuAttribution::report_faults(const Input& input, Tick& tick) {
  std::vector<GpuFault> faults(input.faults.begin(), input.faults.end());
  for (const GpuState& state : input.states) {
    if (!std::exchange(gpus_[id_of(state)].lost, state.lost) && state.lost)
      faults.push_back({state.index, EventKind::gpu_lost});
  }
  // Until the job has picked its GPUs, faults are reported for all that it may pick.
  const auto& ours = cards_in_use_.empty() ? cards_visible_ : cards_in_use_;
  for (const GpuFault& fault : faults) {
    if (!ours.contains(fault.index)) continue;
    const auto [last, is_first] = reported_.try_emplace({fault.index, fault.kind, fault.xid}, input.time);
    if (!is_first && input.time - last->second < fault_quiet_time) continue;
    last->second = input.time;
    tick.events.push_back({input.time, fault.kind, describe(fault)});
  }
}

GpuAttribution::Input attribution_input(const GpuDriver::Poll& poll, std::span<const Process> processes,
                                        const SystemFiles& files) {
  GpuAttribution::Input input{.time = poll.time,
                              .states = poll.states,
                              .faults = poll.faults,
                              .pid_exists = [](int pid) { return pid > 0 && (::kill(pid, 0) == 0 || errno == EPERM); },
                              .host_available = [&files] { return read_meminfo(files, "MemAvailable"); }};
  for (const Process& process : processes) input.job_pids.insert(process.stat.key.pid);
  return input;
}

GpuCollector::GpuCollector(SystemFiles files, const Options& options)
    : files_(std::move(files)), attribution_(attribution_options(files_, options)), driver_(options.driver) {}

Tick GpuCollector::collect(Seconds now, const ProcessTree& tree) {
  Tick tick{.time = now};
  for (const GpuDriver::Poll& poll : driver_.collect(now, tick)) observe_poll(poll, tree, tick);
  if (!inventory_ && !driver_.problem().empty()) inventory_ = {.problem = driver_.problem()};
  return tick;
}

void GpuCollector::observe_poll(const GpuDriver::Poll& poll, const ProcessTree& tree, Tick& tick) {
  if (!inventory_) {
    Inventory& inventory = inventory_.emplace();
    for (const GpuState* state : attribution_.visible(poll.states)) {
      inventory.models.push_back(printable(state->model.view()));
      inventory.driver_version = printable(state->driver_version.view());
    }
    if (inventory.models.empty())
      inventory.problem = poll.states.empty() ? "no GPU" : "CUDA_VISIBLE_DEVICES hides every GPU";
  }
  const auto input = attribution_input(poll, tree.processes(), files_);
  attribution_.observe(input, tick);
  cards_ = cards_of(input);
}

}  // namespace oomcast::collect
