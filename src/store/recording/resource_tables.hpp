// The tables of a recording that hold forecasts and alerts.
#pragma once

#include <optional>
#include <vector>

#include "data/report.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// Replaces the resources that are stored, and adds their new alerts.
void write_resources(Database& database, const std::vector<Resource>& resources);

std::vector<Resource> read_resources(Database& database);

/// Adds the candidate model's new alerts.
void write_shadow(Database& database, const Shadow& shadow);

std::optional<Shadow> read_shadow(Database& database);

}  // namespace oomcast::store
