// Lines of a report that have a short label on the left.
#pragma once

#include <string>
#include <string_view>

namespace oomcast::present {

std::string row(std::string_view label, std::string_view text);

/// `text` after `label`, broken into lines that all start in the same column.
std::string labelled(std::string_view label, std::string_view text);

}  // namespace oomcast::present
