#pragma once

#include <vector>

#include "doctor/check.hpp"
#include "doctor/facts.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

/// Every check, always in the same order. It does no I/O.
std::vector<Check> run_checks(const Facts& facts, const Rules& rules);

}  // namespace oomcast::doctor
