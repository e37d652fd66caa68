// A report's alerts and events as one list, in either language.
#pragma once

#include <string>
#include <vector>

#include "core/report.hpp"
#include "core/tongue.hpp"
#include "present/style.hpp"

namespace oomcast::present {

struct Happening {
  Seconds time{};
  Tone tone = Tone::plain;
  std::string resource;  ///< Empty for an event.
  std::string label;
  std::string text;
  std::optional<Kind> kind;  ///< The memory that an event is about, if it is about one.
};

/// In order of time. Of more than `most`, the first quarter and the latest are kept.
std::vector<Happening> happenings_of(const Report& report, std::size_t most, Tongue tongue);

}  // namespace oomcast::present
