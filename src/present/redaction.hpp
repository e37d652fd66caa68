// What anyone who can reach the server may see: only what is known to hold no command, finding, path or name from
// the job.
#pragma once

#include "core/board.hpp"

namespace oomcast::present {

/// The chronicle is still the job's own, so its curves must be put through the function below.
JobView without_code(const JobView& job);
Curves without_code(Curves curves);

}  // namespace oomcast::present
