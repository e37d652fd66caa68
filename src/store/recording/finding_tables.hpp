// The tables of a recording that hold findings, with their stacks, holders and advice.
#pragma once

#include <vector>

#include "data/finding.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// Replaces the findings that are stored.
void write_findings(Database& database, const std::vector<Finding>& findings);

std::vector<Finding> read_findings(Database& database);

}  // namespace oomcast::store
