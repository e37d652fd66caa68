#pragma once

#include "base/masker/masker.hpp"
#include "data/report.hpp"
#include "data/tick.hpp"

namespace oomcast {

void mask_frame(Frame& frame, const Masker& masker);
void mask_finding(Finding& finding, const Masker& masker);

/// The names of processes, and the events that mention them. The hooks' reports are masked as they are parsed.
void mask_tick(Tick& tick, const Masker& masker);

/// All of the job's text in a report that was stored, perhaps by a version that knew fewer secrets.
void mask_stored_report(Report& report, const Masker& masker);

}  // namespace oomcast
