#pragma once

#include <span>
#include <string>

#include "base/terminal.hpp"
#include "doctor/check.hpp"

namespace oomcast::doctor {

/// A row for each check, and a count of the problems. Commands are never broken, so that they can be pasted.
std::string checks_text(std::span<const Check> checks, const Style& style);

/// For `doctor`. docs/doctor.md lists the fields.
std::string checks_json(std::span<const Check> checks);

}  // namespace oomcast::doctor
