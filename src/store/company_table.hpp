#pragma once

#include <vector>

#include "core/forecast.hpp"
#include "store/sqlite.hpp"

namespace oomcast::store {

void write_company(Database& database, const std::vector<Resource>& resources);

/// Adds it to resources that have been read from the same recording.
void read_company(Database& database, std::vector<Resource>& resources);

}  // namespace oomcast::store
