#include "monitor/job_secrets.hpp"

#include <algorithm>
#include <set>

namespace oomcast::monitor {

JobSecrets::JobSecrets(std::span<const std::string> command, const collect::Environment& environment,
                       std::span<const notify::Channel> channels)
    : masker_(notify::masker_for(channels)) {
  masker_.add_environment(environment);
  masker_.add_command(command);
}

void JobSecrets::observe(const std::vector<collect::Process>& processes, Observation& observation) {
  const collect::SystemFiles files;
  std::set<std::uint64_t> running;
  for (const auto& [stat, counters] : processes) {
    // A fork has its parent's mark, and the same variables.
    if (!running.insert(stat.stack_start).second || std::ranges::binary_search(programs_, stat.stack_start)) continue;
    masker_.add_environment(collect::read_environment(files, stat.key.pid));
    masker_.add_command(collect::read_command(files, stat.key.pid));
  }
  programs_.assign(running.begin(), running.end());
  for (ProcessUsage& process : observation.processes) process.name = masker_.text(process.name);
  for (Event& event : observation.events) event.detail = masker_.text(event.detail);
}

}  // namespace oomcast::monitor
