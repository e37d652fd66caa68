// What anyone who can reach the server may see: only what is known to hold no command, finding, path or name from
// the job.
#pragma once

#include "data/node_snapshot.hpp"

namespace oomcast::report {

/// The chronicle is still the job's own, so its curves must be put through the function below.
JobView without_code(const JobView& job);
Curves without_code(Curves curves);

}  // namespace oomcast::report
