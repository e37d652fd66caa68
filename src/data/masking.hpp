// Removes secrets from the text in ticks, findings and reports.
#pragma once

#include "base/masker/masker.hpp"
#include "data/report.hpp"
#include "data/tick.hpp"

namespace oomcast {

void mask_frame(Frame& frame, const Masker& masker);
void mask_finding(Finding& finding, const Masker& masker);

/// Masks the names of processes, and the events. The hooks' reports are masked when they are parsed.
void mask_tick(Tick& tick, const Masker& masker);

/// Masks all the job's text in a stored report. The version that stored it may have recognised fewer secrets.
void mask_stored_report(Report& report, const Masker& masker);

}  // namespace oomcast
