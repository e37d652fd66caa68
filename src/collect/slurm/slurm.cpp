#include "collect/slurm/slurm.hpp"

#include <utility>

#include "base/text.hpp"

namespace oomcast::collect {
namespace {

/// A task gets its environment only when it calls exec, so the cache is cleared after this many calls.
constexpr unsigned calls_per_check = 30;

/// To Slurm, zero means "all of the node's memory", so it gives no figure.
std::optional<double> positive(const Environment& environment, std::string_view name) {
  const auto number = to_number<double>(variable_in(environment, name).value_or(""));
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
  const auto seconds = to_number<std::uint32_t>(variable_in(environment, "SLURM_JOB_END_TIME").value_or(""));
  if (!seconds) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(*seconds));
}

SlurmSiblings::SlurmSiblings(SystemFiles files, const Environment& environment)
    : files_(std::move(files)), job_id_(variable_in(environment, "SLURM_JOB_ID").value_or("")) {}

Bytes SlurmSiblings::usage(const std::vector<int>& outsiders) {
  if (job_id_.empty()) return {};
  if (++calls_ % calls_per_check == 0) is_sibling_.clear();
  std::map<int, bool> still_here;
  Bytes total;
  for (const int pid : outsiders) {
    const auto known = is_sibling_.find(pid);
    const bool is_sibling = known != is_sibling_.end()
                                ? known->second
                                : variable_in(read_environment(files_, pid), "SLURM_JOB_ID") == job_id_;
    still_here[pid] = is_sibling;
    const auto stat = is_sibling ? read_stat(files_, pid) : std::nullopt;
    if (stat && !stat->forked) total += read_counters(files_, pid).value_or(ProcessCounters()).anonymous;
  }
  is_sibling_ = std::move(still_here);
  return total;
}

}  // namespace oomcast::collect
