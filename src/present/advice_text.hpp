#pragma once

#include <string>

#include "core/advice.hpp"
#include "core/tongue.hpp"

namespace oomcast::present {

std::string describe(const Advice& advice, Tongue tongue = {});

}  // namespace oomcast::present
