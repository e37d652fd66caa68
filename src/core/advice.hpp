#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oomcast {

enum class AdviceId : std::uint8_t {
  wrap_inside_launcher,  ///< Arguments: the launcher, and the command line that would watch the work.
  wrap_inside_script,    ///< Arguments: the launcher, and the line to put in the batch script.
};

/// What to do next, as data. `present` puts it into words.
struct Advice {
  AdviceId id{};
  std::vector<std::string> arguments;
};

}  // namespace oomcast
