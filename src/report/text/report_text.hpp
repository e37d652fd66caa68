// The text that oomcast prints about a job. Each function returns whole lines, except `gpu_list`.
#pragma once

#include <chrono>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/terminal.hpp"
#include "data/report.hpp"

namespace oomcast::report {

// What `run`, `watch` and `agent` print on standard error.

/// Such as `8 x NVIDIA H100`.
std::string gpu_list(const std::vector<std::string>& models);

/// The text of an alert or an event, after the time of day.
std::string stamped_line(std::chrono::system_clock::time_point time, std::string_view text);

std::string notice_line(std::string_view notice);
std::string advice_lines(const Advice& advice);

/// Whether the run has no leak, no standing warning, no serious event and no known failure. Its summary is then short.
bool is_uneventful(const Report& report);

/// How the job ended, a line for each resource, and the cause of any leak. If the run was `recorded`, the summary
/// points to `oomcast report`.
std::string summary_lines(const Report& report, bool recorded, const Style& style);

// What `report`, `analyze`, `runs` and `status` print.

std::string report_text(const Report& report, const Style& style);

/// A table with one line for each run.
std::string runs_text(std::span<const Report> reports, const Style& style);

/// One line for a job that is being watched, about the resource that is most at risk.
std::string status_line(const Report& report, const Style& style);

}  // namespace oomcast::report
