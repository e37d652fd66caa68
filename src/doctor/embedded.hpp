// Files that are part of the program, so that `doctor` works where an installation is damaged.
#pragma once

#include <string_view>

namespace oomcast::doctor {

/// rules.toml
std::string_view rules_file();

/// gather/inspector.py
std::string_view inspector_script();

}  // namespace oomcast::doctor
