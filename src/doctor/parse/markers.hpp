#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace oomcast::doctor {

/// `python_version`, `sys_platform` and the like, as the inspected Python has them.
using MarkerValues = std::map<std::string, std::string, std::less<>>;

/// Whether a requirement's condition holds, such as `python_version < "3.12" and extra == "gpu"` (PEP 508).
/// Empty if it is malformed or names a variable that is not in `values`.
std::optional<bool> marker_holds(std::string_view marker, const MarkerValues& values);

}  // namespace oomcast::doctor
