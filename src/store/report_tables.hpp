// A `Report` to and from the tables of a recording.
#pragma once

#include "core/report.hpp"
#include "store/sqlite.hpp"

namespace oomcast::store {

/// Brings the tables up to date with `report`, which must have a run. Alerts, events and notices are only added.
void write_report(Database& database, const Report& report);

Report read_report(Database& database);

}  // namespace oomcast::store
