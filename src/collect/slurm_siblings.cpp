#include "collect/slurm_siblings.hpp"

#include <utility>

namespace oomcast::collect {
namespace {

/// A task has its environment only from its exec on, so what is known is checked again after this many calls.
constexpr unsigned calls_per_check = 30;

std::string job_id_in(const Environment& environment) {
  const auto found = environment.find("SLURM_JOB_ID");
  return found == environment.end() ? "" : found->second;
}

}  // namespace

SlurmSiblings::SlurmSiblings(SystemFiles files, const Environment& environment)
    : files_(std::move(files)), job_id_(job_id_in(environment)) {}

Bytes SlurmSiblings::usage(const std::vector<int>& outsiders) {
  if (job_id_.empty()) return {};
  if (++calls_ % calls_per_check == 0) is_sibling_.clear();
  std::map<int, bool> still_here;
  Bytes total;
  for (const int pid : outsiders) {
    const auto known = is_sibling_.find(pid);
    const bool is_sibling =
        known != is_sibling_.end() ? known->second : job_id_in(read_environment(files_, pid)) == job_id_;
    still_here[pid] = is_sibling;
    const auto stat = is_sibling ? read_stat(files_, pid) : std::nullopt;
    if (stat && !stat->forked) total += read_counters(files_, pid).value_or(ProcessCounters()).anonymous;
  }
  is_sibling_ = std::move(still_here);
  return total;
}

}  // namespace oomcast::collect
