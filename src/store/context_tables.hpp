// A run's environment and the code that its findings name, to and from a recording.
#pragma once

#include "core/report.hpp"
#include "store/sqlite.hpp"

namespace oomcast::store {

/// Adds the tables if there is something to put in them. The caller holds a transaction.
void write_context(Database& database, const Report& report);

void read_context(Database& database, Report& report);

}  // namespace oomcast::store
