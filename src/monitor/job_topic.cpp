#include "monitor/job_topic.hpp"

#include "core/digest.hpp"
#include "core/text.hpp"

namespace oomcast::monitor {
namespace {

/// `--rank`, `--local_rank`, `LOCAL_RANK`; not `--lora-rank`, which tells the jobs of a sweep apart.
bool names_rank(std::string_view word) {
  const std::string name = replaced(replaced(lowercase(word), "-", ""), "_", "");
  return name == "rank" || name == "localrank" || name == "globalrank" || name == "noderank";
}

}  // namespace

std::string job_topic(const std::string& job, const std::string& folder, const collect::Environment& environment) {
  Digest digest;
  digest.add(folder);
  if (const auto slurm = environment.find("SLURM_JOB_ID"); slurm != environment.end())
    digest.add(" ").add(slurm->second);
  std::string_view previous;
  for (const std::string_view word : words(job, " =")) {
    if (!names_rank(previous)) digest.add(" ").add(word);
    previous = word;
  }
  return digest.text();
}

}  // namespace oomcast::monitor
