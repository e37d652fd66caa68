// What a bug report should say about where a job runs.
#pragma once

#include <optional>
#include <string>

#include "collect/proc/procfs.hpp"
#include "data/series.hpp"

namespace oomcast::collect {

/// The kernel, the distribution and the machine's memory, and those of the job's variables that bear on memory.
Labels describe_machine(const SystemFiles& files, const Environment& environment);

/// The program of a process, and the versions of the well-known Python packages whose libraries it has loaded.
Labels describe_process(const SystemFiles& files, int pid);

/// The file of CA certificates that this machine trusts. One build serves every distribution, so it is looked for at
/// run time: where `SSL_CERT_FILE` or `CURL_CA_BUNDLE` says, and then where the distributions keep it.
std::optional<std::string> find_certificates(const SystemFiles& files, const Environment& environment);

}  // namespace oomcast::collect
