#include "collect/gpu/gpu_collector.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "core/message.hpp"
#include "core/text.hpp"
#include "core/unit_text.hpp"

namespace oomcast::collect {
namespace {

/// Each helper that hangs may be stuck for good, so only a few are started.
constexpr int most_failures = 3;
/// A helper that has worked for this long makes up for those before it.
constexpr Seconds good_record = 1h;
/// `collect` is called at least once a second.
constexpr Seconds longest_absence = 1500ms;

GpuAttribution::Options attribution_options(const SystemFiles& files, const GpuCollector::Options& options) {
  const auto visible = options.environment.find("CUDA_VISIBLE_DEVICES");
  return {.visible_devices = visible == options.environment.end() ? std::nullopt : std::optional(visible->second),
          .job_is_new = options.job_is_new,
          .in_pid_namespace = in_pid_namespace(files)};
}

std::string describe(nvml::Status status) {
  if (status == nvml::driver_not_loaded) return "no NVIDIA driver";
  if (status == nvml::version_mismatch)
    return "the NVIDIA driver and its library differ in version (a reboot mends that)";
  return fmt::format("the NVIDIA driver refused with NVML error {} (try nvidia-smi)", status);
}

std::vector<GpuCard> cards_of(const GpuAttribution::Round& round) {
  std::vector<GpuCard> cards;
  for (const GpuState& state : round.states) {
    GpuCard& card = cards.emplace_back(GpuCard{.name = name_of_gpu(state),
                                               .uuid = printable(state.uuid.view()),
                                               .model = printable(state.model.view()),
                                               .free = state.unified ? round.host_available() : state.free});
    for (const GpuProcess& process : state.processes()) {
      if (process.used && round.job_pids.contains(process.pid)) card.held[process.pid] = *process.used;
    }
  }
  return cards;
}

}  // namespace

GpuCollector::GpuCollector(SystemFiles files, const Options& options)
    : files_(std::move(files)), options_(options), attribution_(attribution_options(files_, options)) {
  start_helper(0s);
}

void GpuCollector::start_helper(Seconds now) {
  helper_.emplace("/proc/self/exe", options_.period);
  // Without persistence mode, the first call has to start the driver on every GPU.
  deadline_ = now + 3 * options_.timeout;
  restart_at_.reset();
  started_at_ = now;
}

Observation GpuCollector::collect(Seconds now, const ProcessTree& tree) {
  Observation observation{.time = now};
  // If we were suspended, as by `scontrol suspend` or `docker pause`, so was the helper.
  if (const Seconds away = now - std::exchange(last_call_, now); away > longest_absence) deadline_ += away;
  if (restart_at_ && now >= *restart_at_) start_helper(now);
  while (helper_) {
    const auto message = receive_message<GpuMessage>(helper_->socket());
    if (!message) {
      const bool alive = static_cast<bool>(helper_->socket());
      if (!alive || now > deadline_) give_up_on_helper(now, alive, observation);
      break;
    }
    deadline_ = now + options_.period + options_.timeout;
    if (const auto* state = std::get_if<GpuState>(&*message)) {
      states_.push_back(*state);
    } else if (const auto* fault = std::get_if<GpuFault>(&*message)) {
      faults_.push_back(*fault);
    } else if (const auto* end = std::get_if<GpuRoundEnd>(&*message)) {
      finish_round(end->at - options_.origin, tree, observation);
    } else {
      const std::string problem = describe(std::get<GpuUnavailable>(*message).status);
      if (inventory_) observation.notices.push_back(problem + "; GPUs are no longer watched");
      if (!inventory_) inventory_ = {.problem = problem};
      helper_.reset();
    }
  }
  return observation;
}

void GpuCollector::finish_round(Seconds time, const ProcessTree& tree, Observation& observation) {
  if (!inventory_) {
    Inventory& inventory = inventory_.emplace();
    for (const GpuState* state : attribution_.visible(states_))
      inventory.models.push_back(printable(state->model.view()));
    if (inventory.models.empty())
      inventory.problem = states_.empty() ? "no GPU" : "CUDA_VISIBLE_DEVICES hides every GPU";
  }
  GpuAttribution::Round round{
      .time = time,
      .states = states_,
      .faults = faults_,
      .pid_exists = [](int pid) { return pid > 0 && (::kill(pid, 0) == 0 || errno == EPERM); },
      .host_available = [this] { return size_field(files_.read("/proc/meminfo").value_or(""), "MemAvailable"); }};
  for (const Process& process : tree.processes()) round.job_pids.insert(process.stat.key.pid);
  attribution_.observe(round, observation);
  cards_ = cards_of(round);
  states_.clear();
  faults_.clear();
}

void GpuCollector::give_up_on_helper(Seconds now, bool hung, Observation& observation) {
  helper_.reset();
  states_.clear();
  if (!inventory_) inventory_ = {.problem = "no answer from the NVIDIA driver"};
  if (now - started_at_ > good_record) failures_ = 0;
  if (++failures_ < most_failures) restart_at_ = now + failures_ * options_.timeout;
  const std::string_view next = restart_at_ ? "trying again shortly" : "GPUs are no longer watched";
  if (hung) {
    observation.events.push_back(
        {now, EventKind::gpu_unresponsive,
         fmt::format("the NVIDIA driver has not answered for {}; {}", format_duration(options_.timeout), next)});
  } else {
    observation.notices.push_back(fmt::format("the process that reads the GPUs has died; {}", next));
  }
}

}  // namespace oomcast::collect
