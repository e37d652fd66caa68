#pragma once

#include <span>
#include <string>
#include <string_view>

namespace oomcast::cli {

/// ` (did you mean NAME?)` if `word` is a slip or two away from one of `known`; otherwise nothing.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

}  // namespace oomcast::cli
