// A `Report` to and from the tables of a recording.
#pragma once

#include <span>
#include <vector>

#include "data/forecast.hpp"
#include "data/report.hpp"
#include "data/series.hpp"
#include "store/recording/sqlite.hpp"

namespace oomcast::store {

/// Brings the tables up to date with `report`, which must have a run. Alerts, events and notices are only added.
void write_report(Database& database, const Report& report);

Report read_report(Database& database);

void write_company(Database& database, const std::vector<Resource>& resources);

/// Adds it to resources that have been read from the same recording.
void read_company(Database& database, std::vector<Resource>& resources);

// A run's environment and the code that its findings name, to and from a recording.

/// Adds the tables if there is something to put in them. The caller holds a transaction.
void write_context(Database& database, const Report& report);

void read_context(Database& database, Report& report);

/// Adds those that are not stored yet.
void write_events(Database& database, std::span<const Event> events);

std::vector<Event> read_events(Database& database);

// Why the job failed, to and from a recording.

/// Adds the table if there is something to put in it. The caller holds a transaction.
void write_explanation(Database& database, const Explanation& explanation);

Explanation read_explanation(Database& database);

}  // namespace oomcast::store
