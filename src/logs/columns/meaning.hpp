// Works out what a column, a JSON key or a metric holds, from its name and its first values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "logs/options.hpp"

namespace oomcast::logs {

enum class Role : std::uint8_t {
  unknown,    ///< The name does not say, as with `Value`.
  unrelated,  ///< The name means something else, as with `loss` or `memory.clock`.
  time,
  usage,
  total,
  free,
  bandwidth,  ///< How busy the memory is, which is easily mistaken for how full it is.
  utilization,
  temperature,
  gpu,      ///< Which GPU the row is about.
  subject,  ///< Which process, host or series the row is about.
  model,    ///< The GPU's product name.
};

struct Meaning {
  Role role = Role::unknown;
  std::optional<Kind> kind;
  std::optional<Unit> unit;
  std::optional<Seconds> time_unit;
  std::optional<int> gpu;
  std::string group;           ///< The run, in a chart that compares several.
  std::string_view scope;      ///< What sets this usage apart from the job's, as in `machine`.
  bool is_exact = false;       ///< The name is a known tool's, so the meaning is not a guess.
  bool is_loose = false;       ///< The unit is spelled MB or the like, which loggers use for MiB.
  bool is_implied = false;     ///< The name has no unit, and this is the tool's default.
  bool is_inverted = false;    ///< The column is free memory, so the usage is the total minus its value.
  bool is_fallback = false;    ///< To be read only if nothing better measures the same memory.
  bool names_subject = false;  ///< The name, such as `pid` or `host`, is never given to a row's number or label.

  [[nodiscard]] bool is_size() const { return unit && !unit->is_percent(); }
  [[nodiscard]] bool is_percentage() const { return unit && unit->is_percent(); }

  /// Does nothing if `word` is not a unit.
  void set_unit(std::string_view word);
};

Meaning meaning_of(std::string_view name);

/// A unit of size, or `%`, as loggers mean it: MB is read as MiB, unless `as_written` is set.
std::optional<Unit> unit_named(std::string_view name, bool as_written = false);

/// Whether a column says which GPU, process or host each row is about. The name may not be enough: `index` or `id` may
/// number the rows, and `gpu` may hold the utilisation. `cells` are those of the first rows, which may all be of the
/// log's first sample. `moments` is the number of different times in those rows, or zero if it is not known.
bool identifies_subjects(const Meaning& meaning, const std::vector<std::string_view>& cells, std::size_t moments);

/// Whether the numbers mostly rise or mostly fall. A column called `time` may instead hold how long each step took.
bool is_mostly_monotonic(const std::vector<std::string_view>& cells);

std::size_t count_distinct(const std::vector<std::string_view>& cells);
std::vector<double> numbers_in(const std::vector<std::string_view>& cells);

/// The number in `3`, `cuda:3` or `GPU 3`.
std::optional<int> gpu_number_in(std::string_view cell);

}  // namespace oomcast::logs
