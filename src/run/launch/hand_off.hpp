#pragma once

#include <optional>
#include <span>
#include <string>

#include "data/advice.hpp"

namespace oomcast::run {

/// If `command` only passes its work to a scheduler, a container engine or another machine, oomcast cannot see that
/// work. This returns the advice on how to watch it.
std::optional<Advice> hand_off_advice(std::span<const std::string> command);

}  // namespace oomcast::run
