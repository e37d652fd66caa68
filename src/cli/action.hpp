#pragma once

#include <string_view>

#include "monitor/rescue_action.hpp"

namespace oomcast::cli {

/// Reads `signal:NAME` or `exec:PROGRAM`. A program that cannot be run is refused now, not hours later when it is
/// needed. `place` names the flag, or the file and line, for the `UserError`.
monitor::RescueAction read_action(std::string_view place, std::string_view text);

}  // namespace oomcast::cli
