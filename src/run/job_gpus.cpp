#include "run/job_gpus.hpp"

#include <thread>

#include "explain/card_arithmetic.hpp"

namespace oomcast::run {
namespace {

constexpr auto survivor_timeout = 1s;
constexpr auto survivor_poll = 50ms;

/// The error that ends a process need not be the last that its allocator has seen. A message has three digits or more.
bool are_of_one_failure(const GpuOomFigures& seen, const GpuOomFigures& said) {
  const auto agree = [](std::optional<Bytes> exact, std::optional<Bytes> rounded) {
    return exact && rounded && std::max(*exact - *rounded, *rounded - *exact) <= 0.01 * *exact;
  };
  return agree(seen.requested, said.requested) && (!seen.allocated || agree(seen.allocated, said.allocated));
}

}  // namespace

Observation JobGpus::collect(Seconds now, const collect::ProcessTree& tree, int main_pid, const HookStates& states) {
  Observation observation = driver_.collect(now, tree);
  if (auto cards = driver_.take_cards()) {
    frameworks_.absorb(std::move(*cards), observation);
    wasted_memory_.observe(frameworks_, states, tree.processes(), main_pid, observation);
  }
  return observation;
}

void JobGpus::add_frameworks(std::span<const HookReport> reports, const HookStates& states, std::span<const Leak> leaks,
                             Observation& observation) {
  frameworks_.observe(states, observation);
  for (const HookReport& report : reports) {
    frameworks_.note_report(report.pid, report.time);
    frameworks_.add_gauges(report, observation);
    if (report.oom) ooms_.add(failure_in(report, *report.oom), states, leaks);
  }
  std::ranges::move(ooms_.review(observation.time, states), std::back_inserter(observation.events));
}

diagnose::GpuOomJudge::Failure JobGpus::failure_in(const HookReport& report, FrameworkOom oom) const {
  // The allocator's figures are exact, the message's are rounded, and the driver's may be a second old.
  if (oom.uncaught) {
    const GpuOomFigures said = explain::figures_in(*oom.uncaught, explain::load_signatures({}).figures);
    oom = are_of_one_failure(oom.figures, said) ? oom : FrameworkOom{.framework = oom.framework, .uncaught = ""};
    oom.figures = oom.figures.or_else(said);
  }
  const auto gpu = frameworks_.gpu_of(report, oom);
  return {.time = report.time,
          .pid = report.pid,
          .gpu = gpu,
          .step = report.state.step,
          .figures = oom.figures.or_else({.others = gpu ? frameworks_.held_by_others(*gpu, report.pid) : std::nullopt}),
          .is_uncaught = oom.uncaught.has_value(),
          .memory_summary = report.memory_summary};
}

std::vector<Event> JobGpus::left_at_exit(Seconds now, const collect::ProcessTree& tree) const {
  const collect::SystemFiles files;
  auto survivors = tree.processes();
  for (Seconds waited{};; waited += survivor_poll) {
    std::erase_if(survivors,
                  [&](const collect::Process& process) { return !collect::is_alive(files, process.stat.key); });
    auto events = collect::WastedGpuMemory::left_at_exit(now, frameworks_.cards(), survivors);
    if (events.empty() || waited >= survivor_timeout) return events;
    std::this_thread::sleep_for(survivor_poll);
  }
}

}  // namespace oomcast::run
