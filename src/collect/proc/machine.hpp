// Facts about the machine and the software that a job runs on.
#pragma once

#include <optional>
#include <string>

#include "collect/proc/procfs.hpp"
#include "data/series.hpp"

namespace oomcast::collect {

/// The kernel, the distribution, the machine's memory, and the job's variables that affect memory use.
Labels describe_machine(const SystemFiles& files, const Environment& environment);

/// The program of a process, and the versions of the well-known Python packages whose libraries it has loaded.
Labels describe_process(const SystemFiles& files, int pid);

/// The file of CA certificates that this machine trusts. One build serves every distribution, so the file is looked for
/// at run time: first in `SSL_CERT_FILE` and `CURL_CA_BUNDLE`, and then at each distribution's usual path.
std::optional<std::string> find_certificates(const SystemFiles& files, const Environment& environment);

}  // namespace oomcast::collect
