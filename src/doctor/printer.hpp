#pragma once

#include <span>
#include <string>

#include "base/terminal.hpp"
#include "doctor/checks/checks.hpp"

namespace oomcast::doctor {

/// One row for each check, and a count of the problems. Commands are never wrapped, so that they can be pasted.
std::string checks_text(std::span<const Check> checks, const Style& style);

/// docs/doctor.md lists the fields.
std::string checks_json(std::span<const Check> checks);

}  // namespace oomcast::doctor
