// The format of a recording. docs/recordings.md explains it; changing a table needs a new version and a migration.
#pragma once

#include <cstdint>
#include <string_view>

namespace oomcast::store {

inline constexpr std::int64_t application_id = 0x4f4f4d43;  // "OOMC"
inline constexpr std::int64_t format_version = 2;

/// Version 1 has the same tables, except for `setup` and `input`.
inline constexpr std::int64_t oldest_version = 1;

/// The metric of the tracks that are forecast.
inline constexpr std::string_view series_metric = "used_bytes";
inline constexpr std::string_view process_metric = "process_bytes";

inline constexpr std::string_view schema = R"(
CREATE TABLE run (
  id TEXT NOT NULL, command TEXT NOT NULL, host TEXT NOT NULL, pid INTEGER NOT NULL, started INTEGER NOT NULL,
  duration_s REAL NOT NULL, state TEXT NOT NULL, exit_code INTEGER, signal INTEGER, oom_killed INTEGER NOT NULL);
CREATE TABLE resource (
  name TEXT NOT NULL, kind TEXT NOT NULL, part_of TEXT NOT NULL, points INTEGER NOT NULL,
  peak_bytes REAL NOT NULL, used_bytes REAL NOT NULL, limit_bytes REAL,
  verdict TEXT NOT NULL, growth_bytes_per_s REAL, eta_s REAL, eta_low_s REAL, eta_high_s REAL,
  lasted_s REAL NOT NULL, confidence REAL, convincing INTEGER NOT NULL, engine TEXT NOT NULL,
  step INTEGER, began_step INTEGER, growth_bytes_per_step REAL, eta_step INTEGER);
CREATE TABLE label (resource TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL);
CREATE TABLE alert (
  resource TEXT NOT NULL, position INTEGER NOT NULL, t_s REAL NOT NULL, level TEXT NOT NULL,
  used_bytes REAL NOT NULL, limit_bytes REAL, job_ends_first INTEGER NOT NULL, suspects TEXT NOT NULL,
  verdict TEXT NOT NULL, growth_bytes_per_s REAL, eta_s REAL, eta_low_s REAL, eta_high_s REAL,
  lasted_s REAL NOT NULL, confidence REAL, convincing INTEGER NOT NULL, engine TEXT NOT NULL,
  step INTEGER, began_step INTEGER, growth_bytes_per_step REAL, eta_step INTEGER,
  PRIMARY KEY (resource, position)) WITHOUT ROWID;
CREATE TABLE shadow (active TEXT NOT NULL, candidate TEXT NOT NULL);
CREATE TABLE shadow_alert (
  position INTEGER PRIMARY KEY, resource TEXT NOT NULL, t_s REAL NOT NULL, level TEXT NOT NULL,
  verdict TEXT NOT NULL, growth_bytes_per_s REAL, eta_s REAL, eta_low_s REAL, eta_high_s REAL,
  lasted_s REAL NOT NULL, confidence REAL, convincing INTEGER NOT NULL, engine TEXT NOT NULL,
  step INTEGER, began_step INTEGER, growth_bytes_per_step REAL, eta_step INTEGER);
CREATE TABLE event (
  position INTEGER PRIMARY KEY, t_s REAL NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL, advice TEXT,
  memory_summary TEXT NOT NULL);
CREATE TABLE notice (position INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE gauge (subject TEXT NOT NULL, name TEXT NOT NULL, last REAL NOT NULL, peak REAL NOT NULL);
CREATE TABLE process (
  pid INTEGER NOT NULL, start_ticks INTEGER NOT NULL, name TEXT NOT NULL,
  last_bytes REAL NOT NULL, peak_bytes REAL NOT NULL);
CREATE TABLE finding (
  position INTEGER PRIMARY KEY, cause TEXT NOT NULL, growth_bytes_per_s REAL NOT NULL, share REAL NOT NULL,
  place INTEGER, library TEXT NOT NULL, allocator INTEGER,
  pid INTEGER, process TEXT NOT NULL, processes INTEGER, threads INTEGER, mapping TEXT,
  resource TEXT NOT NULL, phase TEXT NOT NULL, generator INTEGER, framework TEXT, memory_summary TEXT NOT NULL,
  rank INTEGER);
CREATE TABLE holder (
  finding INTEGER PRIMARY KEY, path TEXT NOT NULL, type TEXT NOT NULL, items INTEGER NOT NULL, items_per_s REAL NOT NULL);
CREATE TABLE advice (id INTEGER PRIMARY KEY, finding INTEGER NOT NULL, name TEXT NOT NULL);
CREATE TABLE advice_argument (advice INTEGER NOT NULL, value TEXT NOT NULL);
CREATE TABLE stack (finding INTEGER NOT NULL, growth_bytes_per_s REAL NOT NULL, frames TEXT NOT NULL);
CREATE TABLE frame (
  id INTEGER PRIMARY KEY, module TEXT NOT NULL, address INTEGER NOT NULL, function TEXT NOT NULL,
  file TEXT NOT NULL, line INTEGER NOT NULL);
CREATE TABLE track (id INTEGER PRIMARY KEY, subject TEXT NOT NULL, metric TEXT NOT NULL);
CREATE TABLE point (
  tier INTEGER NOT NULL, t_ms INTEGER NOT NULL, track INTEGER NOT NULL, samples INTEGER NOT NULL,
  low REAL NOT NULL, high REAL NOT NULL, limit_bytes REAL, step INTEGER, phase TEXT, source TEXT,
  PRIMARY KEY (tier, t_ms, track)) WITHOUT ROWID;

CREATE TABLE setup (data BLOB NOT NULL);
CREATE TABLE input (position INTEGER PRIMARY KEY, segment INTEGER NOT NULL, t_s REAL NOT NULL, ticks BLOB, lasting BLOB);
)";

/// Only the recording of a job that has failed has this table.
inline constexpr std::string_view problem_schema = R"(
CREATE TABLE IF NOT EXISTS problem (
  role TEXT NOT NULL, kind TEXT NOT NULL, summary TEXT NOT NULL, line INTEGER, evidence TEXT NOT NULL,
  requested_bytes REAL, arithmetic TEXT NOT NULL, history TEXT NOT NULL, advice TEXT NOT NULL);
)";

/// Only a recording with evidence from other jobs or ranks has this table. `alert` is the position of an alert, or NULL
/// for the resource's latest forecast.
inline constexpr std::string_view peer_evidence_schema = R"(
CREATE TABLE IF NOT EXISTS company (
  resource TEXT NOT NULL, alert INTEGER, seen_in INTEGER NOT NULL, steady_peers INTEGER NOT NULL, odd_rank INTEGER);
)";

/// Only a recording in which growth had a ceiling has this table. `alert` is as in `company`.
inline constexpr std::string_view ceiling_schema = R"(
CREATE TABLE IF NOT EXISTS ceiling (
  resource TEXT NOT NULL, alert INTEGER, usage_bytes REAL NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL,
  items INTEGER NOT NULL, item_bytes REAL NOT NULL, fits INTEGER NOT NULL, is_in_training INTEGER NOT NULL,
  certainty TEXT NOT NULL);
)";

/// Only a recording with an alert whose reason is not `growth` has this table. `alert` is the position of the alert,
/// and the last three columns are those of the neighbour, if it was seen.
inline constexpr std::string_view reason_schema = R"(
CREATE TABLE IF NOT EXISTS reason (
  resource TEXT NOT NULL, alert INTEGER NOT NULL, reason TEXT NOT NULL, pid INTEGER, process TEXT, growth_bytes_per_s REAL);
)";

/// Only a recording with a `gpu-oom` event may have this table. `event` is the position of the event.
inline constexpr std::string_view gpu_oom_schema = R"(
CREATE TABLE IF NOT EXISTS gpu_oom (
  event INTEGER PRIMARY KEY, cause TEXT NOT NULL, caught INTEGER NOT NULL, requested_bytes REAL, allocated_bytes REAL,
  reserved_bytes REAL, free_bytes REAL, capacity_bytes REAL, allowed_bytes REAL, others_bytes REAL);
)";

/// A recording may lack these two tables. `source` has a row for each line around the `line` that a finding names.
inline constexpr std::string_view environment_and_source_schema = R"(
CREATE TABLE IF NOT EXISTS environment (name TEXT NOT NULL, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS source (
  file TEXT NOT NULL, line INTEGER NOT NULL, is_newer INTEGER NOT NULL, number INTEGER NOT NULL, text TEXT NOT NULL);
)";

}  // namespace oomcast::store
