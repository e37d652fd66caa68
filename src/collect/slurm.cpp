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

std::optional<std::chrono::sys_seconds> slurm_end_time(const Environment& environment) {
  const auto seconds = to_number<std::uint32_t>(value_of(environment, "SLURM_JOB_END_TIME"));
  if (!seconds) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(*seconds));
}

}  // namespace oomcast::collect
