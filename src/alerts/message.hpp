// What is sent to people who are not at the terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/translator.hpp"
#include "data/finding.hpp"
#include "data/forecast.hpp"

namespace oomcast::alerts {

/// A message's place in its incident.
enum class Stage : std::uint8_t {
  opened,
  escalated,
  resolved,
  ended,
  died,
  lost,  ///< The watcher was killed, so the end is unknown.
  event,
  test,
};

/// Plain text. No line holds a control character.
struct Wording {
  std::string headline;
  std::vector<std::string> lines;
};

/// A finding, for programs to read.
struct FindingSummary {
  Cause cause = Cause::unattributed;
  std::string file;
  int line = 0;
  std::string library;
};

inline constexpr auto figure_names = name_list("used_bytes", "limit_bytes", "growth_bytes_per_s", "eta_s", "eta_low_s",
                                               "eta_high_s", "confidence", "step", "full_at_step");

struct AlertMessage {
  std::string id;        ///< The same at every attempt to deliver it.
  std::string incident;  ///< The id of the first message of its thread.
  Stage stage = Stage::opened;
  Level level = Level::info;
  Level previous = Level::resolved;  ///< That of the message before it in the thread.
  Moment time;                       ///< Of its figures.
  Moment since;                      ///< When the thread came to this level, or to the one that it now ends.
  bool is_overtaken = false;         ///< A later message of its thread has arrived before it.

  std::string job;
  std::string host;
  std::string run;
  Kind kind = Kind::host;
  std::string resource;
  std::string event;                      ///< The name of the `EventKind` that it tells of, if any.
  std::map<std::string, double> figures;  ///< Those of `figure_names` that are known.
  std::vector<FindingSummary> suspects;

  Wording english;
  Wording chinese;

  [[nodiscard]] const Wording& in(Language language) const { return language == Language::zh ? chinese : english; }
  [[nodiscard]] bool is_all_clear() const { return stage == Stage::resolved || stage == Stage::ended; }
  [[nodiscard]] bool is_forecast() const { return stage == Stage::opened || stage == Stage::escalated; }
};

/// What is left on a channel when the sending stops.
struct DeliveryStatus {
  std::string channel;
  std::string service;
  std::size_t delivered = 0;
  std::size_t undelivered = 0;
  std::string problem;   ///< Empty if, and only if, nothing is left.
  bool is_kept = false;  ///< On the disk, for another attempt.

  [[nodiscard]] bool is_clear() const { return problem.empty(); }
};

}  // namespace oomcast::alerts

template <>
inline constexpr auto oomcast::names<oomcast::alerts::Stage> =
    name_list("opened", "escalated", "resolved", "ended", "died", "lost", "event", "test");
