// Samples as CSV, a row for each, which `analyze` reads back.
#pragma once

#include <string>
#include <string_view>

#include "data/series.hpp"

namespace oomcast::report {

inline constexpr std::string_view csv_header = "t_s,resource,used_bytes,peak_bytes,limit_bytes,step,phase\n";

std::string csv_row(const Reading& reading);

/// Quoted where it must be, and never a formula to a spreadsheet.
std::string csv_cell(std::string_view text);

}  // namespace oomcast::report
