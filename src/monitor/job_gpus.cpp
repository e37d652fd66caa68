#include "monitor/job_gpus.hpp"

#include <thread>

namespace oomcast::monitor {
namespace {

constexpr auto survivor_patience = 1s;
constexpr auto survivor_poll = 50ms;

}  // namespace

Observation JobGpus::collect(Seconds now, const collect::ProcessTree& tree, int main_pid, const HookStates& states) {
  Observation observation = driver_.collect(now, tree);
  if (auto cards = driver_.take_cards()) {
    frameworks_.absorb(std::move(*cards), observation);
    mishaps_.observe(frameworks_, states, tree.processes(), main_pid, observation);
  }
  return observation;
}

void JobGpus::add_frameworks(std::span<const HookReport> reports, const HookStates& states, Observation& observation) {
  frameworks_.observe(states, observation);
  for (const HookReport& report : reports) {
    frameworks_.note_report(report.pid);
    frameworks_.add_gauges(report, observation);
    if (report.oom) observation.events.push_back(collect::oom_event(report, *report.oom, frameworks_));
  }
}

std::vector<Event> JobGpus::left_at_exit(Seconds now, const collect::ProcessTree& tree) const {
  const collect::SystemFiles files;
  auto survivors = tree.processes();
  for (Seconds waited{};; waited += survivor_poll) {
    std::erase_if(survivors,
                  [&](const collect::Process& process) { return !collect::is_alive(files, process.stat.key); });
    auto events = collect::GpuMishaps::left_at_exit(now, frameworks_.cards(), survivors);
    if (events.empty() || waited >= survivor_patience) return events;
    std::this_thread::sleep_for(survivor_poll);
  }
}

}  // namespace oomcast::monitor
