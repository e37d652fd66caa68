// Formats for other tools: Markdown for an issue tracker, CSV for a spreadsheet, and folded stacks for flame graphs.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::report {

/// No text that comes from the job can become markup, a link or a mention.
std::string report_markdown(const Report& report, Language language);

/// The CSV has one row for each sample. `analyze` can read it back.
inline constexpr std::string_view csv_header = "t_s,resource,used_bytes,peak_bytes,limit_bytes,step,phase\n";
std::string csv_row(const Reading& reading);

/// Quotes `text` if needed, and makes sure that a spreadsheet cannot read it as a formula.
std::string csv_cell(std::string_view text);

/// One line for each stack: its frames separated by semicolons, and then its growth in bytes per hour.
std::string folded_stacks(std::span<const Finding> findings);

}  // namespace oomcast::report
