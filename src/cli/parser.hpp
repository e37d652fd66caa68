#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace oomcast::cli {

/// Runs the command that `arguments` name, or prints help or the version. Throws `UserError` for bad usage.
int dispatch(std::span<const Command> commands, std::span<const std::string> arguments);

}  // namespace oomcast::cli
