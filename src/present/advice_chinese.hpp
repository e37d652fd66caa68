#pragma once

#include <string_view>

#include "core/advice.hpp"

namespace oomcast::present {

/// `{0}` and `{1}` are the arguments.
std::string_view chinese_wording_of(AdviceId id);

}  // namespace oomcast::present
