// What the agent does to itself before it begins. Both throw `UserError`.
#pragma once

#include <cstddef>
#include <filesystem>

namespace oomcast::agent {

/// Its threads and helpers inherit this.
void pin_to_cpu(std::size_t cpu);

/// Root must not read a model from, or write through a link in, a folder that a user can change.
void require_trusted_home(const std::filesystem::path& home);

}  // namespace oomcast::agent
