// What `report`, `analyze`, `runs` and `status` print.
#pragma once

#include <span>
#include <string>

#include "base/terminal.hpp"
#include "data/report.hpp"

namespace oomcast::report {

std::string report_text(const Report& report, const Style& style);

/// A table with a line for each run.
std::string runs_text(std::span<const Report> reports, const Style& style);

/// One line for a job that is being watched, about the resource that is most at risk.
std::string status_line(const Report& report, const Style& style);

}  // namespace oomcast::report
