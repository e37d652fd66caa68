#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "doctor/facts.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

struct Request {
  std::optional<std::string> python;
  std::filesystem::path home;
  Seconds timeout = 2500ms;  ///< What is left of 3 s is for ending the children.
};

/// Looks at the machine and the Python, changing neither. What is not known within the patience is left unknown.
/// Throws `UserError` if the Python that is named is not there, or is none.
Facts gather(const Request& request, const Rules& rules);

}  // namespace oomcast::doctor
