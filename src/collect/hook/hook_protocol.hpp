// The lines that pass between the Python hook and the watcher. python/oomcast/_hook/wire.py is the other end.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/masker/masker.hpp"
#include "data/forecast.hpp"
#include "data/hook_report.hpp"

namespace oomcast::collect {

/// The job can send anything: lines that make no sense are left out, and every list and text is bounded.
/// `masker` is given the variables that the packet begins with, and masks the rest.
HookReport parse_report(std::string_view packet, Masker& masker);

/// The answer to a report. `worst` may be null. `incident` is when the present one began, in Unix milliseconds, or 0.
std::string format_status(const Resource* worst, std::int64_t incident);

}  // namespace oomcast::collect
