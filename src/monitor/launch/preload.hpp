#pragma once

#include <map>
#include <string>
#include <vector>

#include "monitor/settings.hpp"

namespace oomcast::monitor {

/// How the probe and the Python hook get into a job. A socket has no name if its part stays out.
struct Preload {
  std::string probe_socket;
  std::string hook_socket;
  std::map<std::string, std::string> environment;  ///< The variables to set for the job.
  std::vector<std::string> notices;                ///< Why a part stays out that was asked for.
};

Preload plan_preload(const Settings& settings);

}  // namespace oomcast::monitor
