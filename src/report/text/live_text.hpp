// What `run` and `watch` say on standard error. Each text is whole lines.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/terminal.hpp"
#include "data/advice.hpp"
#include "data/report.hpp"

namespace oomcast::report {

/// Such as "8 x NVIDIA H100".
std::string gpu_list(const std::vector<std::string>& models);

std::string start_line(const StartInfo& setting);

/// An alert or an event, already in words, with the time of day.
std::string stamped_line(std::chrono::system_clock::time_point time, std::string_view text);

std::string notice_line(std::string_view notice);

std::string advice_lines(const Advice& advice);

/// How the job ended, a line for each resource, and the cause of a leak. `recorded` says that `oomcast report` can tell
/// more.
std::string summary_lines(const Report& report, bool recorded, const Style& style);

}  // namespace oomcast::report
