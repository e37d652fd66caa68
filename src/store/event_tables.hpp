#pragma once

#include <span>
#include <vector>

#include "core/series.hpp"
#include "store/sqlite.hpp"

namespace oomcast::store {

/// Adds those that are not stored yet.
void write_events(Database& database, std::span<const Event> events);

std::vector<Event> read_events(Database& database);

}  // namespace oomcast::store
