#pragma once

#include <filesystem>
#include <vector>

#include "doctor/gather/loader.hpp"

namespace oomcast::doctor {

struct MendRequest {
  const Loader* loader = nullptr;
  const LoadPlan* plan = nullptr;
  const Framework* framework = nullptr;
  const Driver* driver = nullptr;
  collect::Environment variables;              ///< LD_LIBRARY_PATH and LD_PRELOAD, as they are.
  std::vector<std::filesystem::path> folders;  ///< Where better libraries may be, the most fitting first.
};

/// Looks for `export` lines that put the framework's faulty libraries right. Each change is tried on the loader, and
/// kept only if it mends its library and spoils no other.
Mend find_mend(const MendRequest& request);

}  // namespace oomcast::doctor
