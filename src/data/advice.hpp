#pragma once

#include <string>
#include <vector>

// The enum `AdviceId` and its names. The build generates them from the ids in diagnose/advice.toml.
#include "generated/advice_id.hpp"

namespace oomcast {

/// What the user should do next. `diagnose::describe` turns it into text.
struct Advice {
  AdviceId id{};
  std::vector<std::string> arguments;  ///< They replace `{0}` and `{1}` in the text.
};

}  // namespace oomcast
