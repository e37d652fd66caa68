// Why the job failed, to and from a recording.
#pragma once

#include "core/problem.hpp"
#include "store/sqlite.hpp"

namespace oomcast::store {

/// Adds the table if there is something to put in it. The caller holds a transaction.
void write_explanation(Database& database, const Explanation& explanation);

Explanation read_explanation(Database& database);

}  // namespace oomcast::store
