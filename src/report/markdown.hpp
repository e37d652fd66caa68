#pragma once

#include <string>

#include "data/report.hpp"

namespace oomcast::report {

/// For an issue tracker. Nothing that comes from the job can become markup, a link or a mention.
std::string report_markdown(const Report& report, Language language);

}  // namespace oomcast::report
