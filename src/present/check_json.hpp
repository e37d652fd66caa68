#pragma once

#include <span>
#include <string>

#include "core/check.hpp"

namespace oomcast::present {

/// For `doctor`. docs/doctor.md lists the fields.
std::string checks_json(std::span<const Check> checks);

}  // namespace oomcast::present
