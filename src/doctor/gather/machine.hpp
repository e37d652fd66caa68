#pragma once

#include <filesystem>

#include "doctor/facts.hpp"

namespace oomcast::doctor {

Host read_host(const collect::SystemFiles& files, const collect::Environment& variables);
Network read_network(const collect::SystemFiles& files);

/// `variables`, and where they are silent, the settings of the user's and the system's nccl.conf.
collect::Environment with_nccl_files(const collect::SystemFiles& files, collect::Environment variables);

std::filesystem::path probe_file();
Installation read_installation(const std::filesystem::path& home);

}  // namespace oomcast::doctor
