// A report's alerts and events as one list, in either language.
#pragma once

#include <string>
#include <vector>

#include "base/terminal.hpp"
#include "base/translator.hpp"
#include "data/report.hpp"

namespace oomcast::report {

struct TimelineEntry {
  Seconds time{};
  Tone tone = Tone::plain;
  std::string resource;  ///< Empty for an event.
  std::string label;
  std::string text;
  std::optional<Kind> kind;  ///< The memory that an event is about, if it is about one.
};

/// In order of time. Of more than `most`, the first quarter and the latest are kept.
std::vector<TimelineEntry> timeline_of(const Report& report, std::size_t most, Translator translator);

}  // namespace oomcast::report
