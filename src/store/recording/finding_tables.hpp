// A report's findings, to and from a recording's tables.
#pragma once

#include <vector>

#include "data/finding.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// Replaces the findings that are there. The caller holds a transaction.
void write_findings(Database& database, const std::vector<Finding>& findings);

std::vector<Finding> read_findings(Database& database);

}  // namespace oomcast::store
