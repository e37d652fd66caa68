#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace oomcast::explain {

/// The name and the text of each file in `tables`, in the order in which their rows are tried.
std::vector<std::pair<std::string_view, std::string_view>> built_in_tables();

}  // namespace oomcast::explain
