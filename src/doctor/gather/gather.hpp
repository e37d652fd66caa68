// Collects the facts that the checks judge. All of `doctor`'s I/O is in this folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "doctor/facts.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

struct GatherOptions {
  std::optional<std::string> python;
  std::filesystem::path home;
  Seconds timeout = 2500ms;  ///< Leaves time to kill the children and finish within 3 s.
};

/// Inspects the machine and the Python without changing either. Whatever is not known by the timeout stays unknown.
/// Throws `UserError` if the named Python does not exist or is another program.
Facts gather(const GatherOptions& options, const Rules& rules);

/// The network interfaces and the InfiniBand ports.
Network read_network(const collect::SystemFiles& files);

/// `variables`, plus the settings in the user's and the system's nccl.conf that they do not override.
collect::Environment with_nccl_files(const collect::SystemFiles& files, collect::Environment variables);

}  // namespace oomcast::doctor
