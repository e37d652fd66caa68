#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace oomcast::monitor {

/// How the probe gets into a job. All empty is no probe.
struct Preload {
  std::string socket_name;
  std::map<std::string, std::string> environment;  ///< The variables to set for the job.
  std::vector<std::string> notices;                ///< Why there is no probe after all.
};

/// `home` is where a link to the probe may be put.
Preload plan_preload(const std::filesystem::path& home);

}  // namespace oomcast::monitor
