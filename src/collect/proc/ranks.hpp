// The processes of a job that do its training, and so can save it.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/names.hpp"
#include "collect/proc/procfs.hpp"

namespace oomcast::collect {

/// Of torchrun and DeepSpeed, Open MPI, MPICH, Lightning and Slurm. Where launchers nest, the inner comes first.
inline constexpr std::array rank_variables =
    name_list("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK", "SLURM_PROCID");

/// The process's rank in the whole job, as its launcher has set it.
std::optional<int> read_rank(const SystemFiles& files, int pid);

/// Whether the process has a handler for `signal`, by `SigCgt`.
bool catches(const SystemFiles& files, int pid, int signal);

/// Whether the process is in a Slurm job, and has loaded a PyTorch beside which Lightning is installed.
bool may_be_lightning_under_slurm(const SystemFiles& files, int pid);

/// Those in `stepping` with their siblings, and the ranks, known by their environment; without any, `main_pid`. A shell
/// or a wrapper such as `timeout` stands for its children, unless it is a shell with a trap for `signal`. Launchers and
/// data workers are never among them: the first may take the signal for an order to stop, and the second inherit the
/// handler.
std::vector<ProcessStat> main_processes(const SystemFiles& files, const std::vector<Process>& processes, int main_pid,
                                        const std::set<int>& stepping, int signal);

}  // namespace oomcast::collect
