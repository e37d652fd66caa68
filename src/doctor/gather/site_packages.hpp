#pragma once

#include <map>
#include <string>

#include "doctor/gather/interpreter.hpp"
#include "doctor/rules.hpp"

namespace oomcast::doctor {

/// The installed distributions by name. Of two with one name, the first on the path is taken, as an import would.
std::map<std::string, Package> read_packages(const Layout& layout, const Rules& rules, Deadline deadline);

}  // namespace oomcast::doctor
