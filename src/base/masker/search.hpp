#pragma once

#include <string_view>
#include <vector>

#include "base/masker/values.hpp"

namespace oomcast::masking {

/// The parts of `text` that a name, a place or a shape marks as secrets. They may overlap.
std::vector<std::string_view> find_secrets(std::string_view text, Syntax syntax);

}  // namespace oomcast::masking
