#include "collect/slurm.hpp"

#include "core/text.hpp"

namespace oomcast::collect {
namespace {

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

/// Zero means "all there is" to Slurm, and so is no figure.
std::optional<double> positive(const Environment& environment, std::string_view name) {
  const auto number = to_number<double>(value_of(environment, name));
  return number && *number > 0 ? number : std::nullopt;
}

/// Reads this node's entry in a list such as `8(x2),4`, which says 8, 8 and 4.
int tasks_on_this_node(const Environment& environment) {
  int node = to_number<int>(value_of(environment, "SLURM_NODEID")).value_or(0);
  for (std::string_view entry : words(value_of(environment, "SLURM_STEP_TASKS_PER_NODE"), ",")) {
    const int tasks = to_number<int>(next_word(entry, "(x)")).value_or(1);
    node -= to_number<int>(next_word(entry, "(x)")).value_or(1);
    if (node < 0) return std::max(tasks, 1);
  }
  return 1;
}

}  // namespace

std::optional<Bytes> slurm_node_memory(const Environment& environment) {
  if (const auto per_node = positive(environment, "SLURM_MEM_PER_NODE")) return *per_node * 1_MiB;
  for (const auto& [each, count] :
       {std::pair("SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE"), std::pair("SLURM_MEM_PER_GPU", "SLURM_GPUS_ON_NODE")}) {
    const auto size = positive(environment, each);
    const auto number = positive(environment, count);
    if (size && number) return *size * *number * 1_MiB;
  }
  return std::nullopt;
}

std::optional<Bytes> slurm_task_memory(const Environment& environment) {
  const auto all = slurm_node_memory(environment);
  return all ? std::optional(*all / tasks_on_this_node(environment)) : std::nullopt;
}

std::optional<std::chrono::sys_seconds> slurm_end_time(const Environment& environment) {
  const auto seconds = to_number<std::uint32_t>(value_of(environment, "SLURM_JOB_END_TIME"));
  if (!seconds) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(*seconds));
}

}  // namespace oomcast::collect
