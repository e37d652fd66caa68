// An alert as it is sent to a channel.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/translator.hpp"
#include "data/finding.hpp"
#include "data/forecast.hpp"

namespace oomcast::alerts {

/// A message's place in its incident. An incident is the series of messages about one kind of memory in one job.
enum class Stage : std::uint8_t {
  opened,
  escalated,
  resolved,
  ended,
  died,
  lost,  ///< The watcher was killed, so the job's outcome is unknown.
  event,
  test,
};

/// Plain text. No line holds a control character.
struct MessageText {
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
                                               "eta_high_s", "ceiling_bytes", "confidence", "step", "full_at_step");

struct AlertMessage {
  std::string id;        ///< The same at every attempt to deliver the message.
  std::string incident;  ///< The id of the incident's first message.
  Stage stage = Stage::opened;
  Level level = Level::info;
  Level previous = Level::resolved;  ///< The level of the incident's previous message.
  Moment time;                       ///< When the figures were measured.
  Moment since;                      ///< When the incident reached this level, or the level that this message ends.
  bool is_outdated = false;          ///< A later message of the incident has already been delivered.

  std::string job;
  std::string host;
  std::string run;
  Kind kind = Kind::host;
  std::string resource;
  std::string event;                      ///< The name of an `EventKind`, if the message reports an event.
  std::map<std::string, double> figures;  ///< Those of `figure_names` that are known.
  std::vector<FindingSummary> findings;

  MessageText english;
  MessageText chinese;

  std::optional<Reason> reason;  ///< Of the alert, if the message is about one.
  std::optional<Neighbour> neighbour;

  [[nodiscard]] const MessageText& in(Language language) const { return language == Language::zh ? chinese : english; }
  [[nodiscard]] bool is_all_clear() const { return stage == Stage::resolved || stage == Stage::ended; }
  [[nodiscard]] bool is_forecast() const { return stage == Stage::opened || stage == Stage::escalated; }
};

}  // namespace oomcast::alerts

template <>
inline constexpr auto oomcast::names<oomcast::alerts::Stage> =
    name_list("opened", "escalated", "resolved", "ended", "died", "lost", "event", "test");
