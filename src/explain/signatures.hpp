// Signatures are patterns of error messages, each with its kind and advice. docs/explain.md describes the files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/names.hpp"

namespace oomcast::explain {

/// How strongly a line points to the root cause, from least to most. `fallout` is often the result of another error.
enum class Weight : std::uint8_t { warning, fallout, sign, cause };

/// What must happen before an error counts as one that the job recovered from.
enum class Lasts : std::uint8_t { until_progress, until_success, always };

/// Lines that report no error, but show how the job is doing. tables/markers.toml describes each.
enum class Marker : std::uint8_t { progress, bar, recovery, success, failure, exception, hedge, card };

/// The sizes in an out-of-memory message.
enum class Figure : std::uint8_t {
  requested,
  capacity,
  free,
  used,         ///< By all processes together.
  taken,        ///< In use before the job's first step.
  offered,      ///< What TensorFlow found free and may use.
  own,          ///< Held by the process that failed.
  process,      ///< Held by one of the processes that the message lists.
  allocated,    ///< In live tensors.
  reserved,     ///< The framework's pool: tensors and cache.
  unallocated,  ///< The cache alone.
  allowed       ///< The limit that the job has set for the pool.
};

}  // namespace oomcast::explain

namespace oomcast {
template <>
inline constexpr auto names<explain::Weight> = name_list("warning", "fallout", "sign", "cause");
template <>
inline constexpr auto names<explain::Lasts> = name_list("until-progress", "until-success", "always");
template <>
inline constexpr auto names<explain::Marker> =
    name_list("progress", "bar", "recovery", "success", "failure", "exception", "hedge", "card");
template <>
inline constexpr auto names<explain::Figure> =
    name_list("requested", "capacity", "free", "used", "taken", "offered", "own", "process", "allocated", "reserved",
              "unallocated", "allowed");
}  // namespace oomcast

namespace oomcast::explain {

/// The kind of a line that looks like an error, but that healthy jobs print too.
inline constexpr std::string_view harmless_kind = "none";

/// The text shown for a kind of problem. A signature may override it.
struct ProblemText {
  std::string summary;
  std::string advice;
  std::vector<std::string> follows;  ///< Kinds that are the root cause of this one, if they are in the log too.
};

/// Patterns are in RE2's syntax. A pattern that is not given is empty.
struct Signature {
  std::string kind;
  std::string match;
  std::string unless;      ///< Must not match the same line.
  std::string after;       ///< Must match this line or a recent one, such as a frame of its traceback.
  std::string unless_log;  ///< Must not match any line of the log.
  std::string ended_by;    ///< A later line that matches this shows that the problem is over.
  Weight weight = Weight::cause;
  Lasts lasts = Lasts::until_progress;
  ProblemText text;
};

struct MarkerRule {
  Marker marker = Marker::progress;
  std::string match;
  std::string unless;
};

struct FigureRule {
  Figure figure = Figure::requested;
  std::string match;  ///< Captures the size in a group named `size`.
};

struct Signatures {
  std::vector<Signature> rows;  ///< If several match a line, the first one is used.
  std::map<std::string, ProblemText, std::less<>> kinds;
  std::vector<MarkerRule> markers;
  std::vector<FigureRule> figures;

  /// Appends the entries of a table. Throws `UserError` with the line of the first mistake.
  void add(std::string_view toml, const std::string& file);
};

/// Loads the tables in `files`, followed by the built-in tables. Throws `UserError`.
Signatures load_signatures(const std::vector<std::filesystem::path>& files);

/// The same as `load_signatures({}).figures`, but faster, since the tables without figures are skipped.
std::vector<FigureRule> built_in_figures();

/// The name and the text of each file in `tables`, in the order in which their rows are tried.
std::vector<std::pair<std::string_view, std::string_view>> built_in_tables();

}  // namespace oomcast::explain
