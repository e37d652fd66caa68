// Writes a `Report` to the tables of a recording, and reads it back.
#pragma once

#include "data/report.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// Brings the tables up to date with `report`, which must have a run. Alerts, events and notices are only added. Call
/// this inside a transaction.
void write_report(Database& database, const Report& report);

Report read_report(Database& database);

}  // namespace oomcast::store
