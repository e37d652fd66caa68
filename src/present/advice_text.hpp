#pragma once

#include <string>

#include "core/advice.hpp"

namespace oomcast::present {

std::string describe(const Advice& advice);

}  // namespace oomcast::present
