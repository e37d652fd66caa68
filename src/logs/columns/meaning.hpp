// What a column, a key or a metric holds, as far as its name tells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "logs/options.hpp"

namespace oomcast::logs {

enum class Role : std::uint8_t {
  unknown,    ///< The name does not say, as with `Value`.
  unrelated,  ///< It says something else, as with `loss` or `memory.clock`.
  time,
  usage,
  total,
  free,
  bandwidth,  ///< How busy the memory is, which is easily taken for how full.
  utilization,
  temperature,
  gpu,      ///< Which GPU the row is about.
  subject,  ///< Which process, host or series.
  model,
};

struct Meaning {
  Role role = Role::unknown;
  std::optional<Kind> kind;
  std::optional<Unit> unit;
  std::optional<Seconds> time_unit;
  std::optional<int> gpu;
  std::string group;         ///< The run, in a chart that compares several.
  std::string_view scope;    ///< What sets this usage apart from the job's, as in `machine`.
  bool is_exact = false;     ///< The name is a tool's own, and not a guess from its words.
  bool is_loose = false;     ///< The unit is spelled MB or the like, which loggers use for MiB.
  bool is_implied = false;   ///< The unit is only the one that the tool leaves out.
  bool is_inverted = false;  ///< The usage is the total less this.
  bool is_fallback = false;  ///< To be read only if nothing better measures the same memory.
};

Meaning meaning_of(std::string_view name);

/// A unit of size, or `%`, as a log means it: MB is MiB, unless `as_written`.
std::optional<Unit> unit_named(std::string_view name, bool as_written = false);

}  // namespace oomcast::logs
