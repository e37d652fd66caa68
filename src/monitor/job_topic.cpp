#include "monitor/job_topic.hpp"

#include <algorithm>

#include "collect/ranks.hpp"
#include "core/digest.hpp"
#include "core/text.hpp"

namespace oomcast::monitor {
namespace {

/// `--rank`, `--local_rank`, `LOCAL_RANK`; not `--lora-rank`, which tells the jobs of a sweep apart.
bool names_rank(std::string_view word) {
  const std::string name = replaced(replaced(lowercase(word), "-", ""), "_", "");
  return name == "rank" || name == "localrank" || name == "globalrank" || name == "noderank";
}

bool has_rank(const collect::Environment& environment) {
  return std::ranges::any_of(collect::rank_variables, [&](std::string_view variable) {
    // A batch script is task 0 of no step.
    return environment.contains(variable) && (variable != "SLURM_PROCID" || environment.contains("SLURM_STEP_ID"));
  });
}

}  // namespace

std::string job_topic(const std::string& command, const std::optional<std::string>& name, const std::string& folder,
                      const collect::Environment& environment) {
  Digest digest;
  digest.add(folder).add(" ").add(name.value_or(""));
  const auto parts = words(command, " =");
  const bool is_rank = has_rank(environment) || std::ranges::any_of(parts, names_rank);
  for (std::size_t i = 0; i < parts.size() && !(is_rank && name); ++i) {
    if (i == 0 || !names_rank(parts[i - 1])) digest.add(" ").add(parts[i]);
  }
  for (const auto& [variable, value] : environment) {
    const bool names_job = variable == "SLURM_JOB_ID" || variable == "SLURM_STEP_ID" || variable == "MASTER_PORT";
    if (names_job || !is_rank) digest.add(" ").add(variable).add(value);
  }
  return digest.text();
}

}  // namespace oomcast::monitor
