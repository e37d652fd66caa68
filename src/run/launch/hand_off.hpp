#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/advice.hpp"

namespace oomcast::run {

/// If `command` only hands its work to a scheduler, a container engine or another machine: how to watch that work.
std::optional<Advice> hand_off_advice(std::span<const std::string> command);

}  // namespace oomcast::run
