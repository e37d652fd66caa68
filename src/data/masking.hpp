// Removes secrets from the text in ticks, findings and reports.
#pragma once

#include <span>

#include "base/masker/masker.hpp"
#include "data/report.hpp"
#include "data/tick.hpp"

namespace oomcast {

void mask_frame(Frame& frame, const Masker& masker);
void mask_findings(std::span<Finding> findings, const Masker& masker);
void mask_alert(Alert& alert, const Masker& masker);

/// Masks the events, and the names of processes and phases. The collectors mask the rest of a tick as they read it.
void mask_tick(Tick& tick, const Masker& masker);

// These mask all the job's text again. A secret may become known only after text that contains it has been read, and
// an earlier version may have recognised fewer secrets.
void mask_whole_tick(Tick& tick, const Masker& masker);
void mask_report(Report& report, const Masker& masker);

}  // namespace oomcast
