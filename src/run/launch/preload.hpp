#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "run/settings.hpp"

namespace oomcast::run {

/// How the probe and the Python hook get into a job. If one of them is not used, its socket's name is empty.
struct Preload {
  std::string probe_socket;
  std::string hook_socket;
  std::string folder;                            ///< Where both are installed.
  std::optional<std::string> probe_setting;      ///< The value of `wire::probe_variable`.
  std::map<std::string, std::string> variables;  ///< The variables that the job can see.
  std::vector<std::string> notices;              ///< Why the probe or the hook cannot be used.
};

Preload plan_preload(const Settings& settings);

/// Replaces this process with the job's first program, as execvp does. Returns the error number if that fails.
int exec_job(char* const* arguments, const Preload& preload);

}  // namespace oomcast::run
