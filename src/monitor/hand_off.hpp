#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/advice.hpp"

namespace oomcast::monitor {

/// If `command` only hands its work to a scheduler, a container engine or another machine: how to watch that work.
std::optional<Advice> hand_off_advice(std::span<const std::string> command);

}  // namespace oomcast::monitor
