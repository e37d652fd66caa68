// The table of what logs say when jobs fail. docs/explain.md describes its files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/names.hpp"

namespace oomcast::explain {

/// How much a line says about the cause, from least to most.
enum class Weight : std::uint8_t { warning, fallout, sign, cause };

/// What shows that the job has got past it.
enum class Lasts : std::uint8_t { until_progress, until_success, always };

/// Lines that name no problem, but tell how the job is doing.
enum class Marker : std::uint8_t { progress, bar, recovery, success, failure, exception, hedge, card };

/// The sizes in an out-of-memory message.
enum class Figure : std::uint8_t {
  requested,
  capacity,
  free,
  used,
  taken,
  offered,
  own,
  process,
  allocated,
  reserved,
  unallocated,
  allowed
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

/// The kind of a line that only looks frightening.
inline constexpr std::string_view harmless_kind = "none";

/// What is said of a kind of problem. A signature may add to it.
struct Wording {
  std::string summary;
  std::string advice;
  std::vector<std::string> follows;  ///< Kinds that, if they are in the log too, are the root of this one.
};

/// Patterns are in RE2's syntax, and empty where there is none.
struct Signature {
  std::string kind;
  std::string match;
  std::string unless;      ///< On the same line.
  std::string after;       ///< Must be on this line or shortly before, as in the frames of its traceback.
  std::string unless_log;  ///< Anywhere.
  std::string ended_by;    ///< On a later line.
  Weight weight = Weight::cause;
  Lasts lasts = Lasts::until_progress;
  Wording wording;
};

struct MarkerRule {
  Marker marker = Marker::progress;
  std::string match;
  std::string unless;
};

struct FigureRule {
  Figure figure = Figure::requested;
  std::string match;  ///< Its group `size` is the size.
};

struct Signatures {
  std::vector<Signature> rows;  ///< Of those that match a line, the first counts.
  std::map<std::string, Wording, std::less<>> kinds;
  std::vector<MarkerRule> markers;
  std::vector<FigureRule> figures;

  /// Adds a table below those that are here. Throws `UserError` with the line of the first mistake.
  void add(std::string_view toml, const std::string& file);
};

/// The tables in `files`, and below them oomcast's own. Throws `UserError`.
Signatures load_signatures(const std::vector<std::filesystem::path>& files);

}  // namespace oomcast::explain
