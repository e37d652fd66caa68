#pragma once

#include <span>
#include <string>

#include "core/check.hpp"
#include "present/style.hpp"

namespace oomcast::present {

/// A row for each check, and a count of the problems. Commands are never broken, so that they can be pasted.
std::string checks_text(std::span<const Check> checks, const Style& style);

}  // namespace oomcast::present
