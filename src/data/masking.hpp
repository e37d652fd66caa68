#pragma once

#include "base/masker/masker.hpp"
#include "data/report.hpp"

namespace oomcast {

/// The names in a finding, which come from the job's code and processes.
void mask_finding(Finding& finding, const Masker& masker);

/// All of the job's text in a report that was stored, perhaps by a version that knew fewer secrets.
void mask_stored_report(Report& report, const Masker& masker);

}  // namespace oomcast
