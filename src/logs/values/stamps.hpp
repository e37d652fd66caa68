// Dates and times of day, in the spellings of tools, spreadsheets and countries.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "base/units.hpp"

namespace oomcast::logs {

struct Stamp {
  /// The same unless day and month can be swapped, as in 01/02/2025. Both are empty if there is no date.
  std::optional<std::chrono::sys_days> day_first;
  std::optional<std::chrono::sys_days> month_first;
  /// Since midnight, in UTC if a zone's offset is given. Without a date it may be a stopwatch's, and exceed a day.
  std::optional<Seconds> time;
  bool lacks_seconds = false;

  [[nodiscard]] bool has_date() const { return day_first || month_first; }
};

/// `2025/03/30 19:24:56.821`, ISO 8601, `Sun Mar 30 19:24:56 2025`, `3/30/25 7:24 PM`, `30.03.2025`, `20250330_192456`,
/// `2025年3月30日 19:24:56`, `19:24:56`, `1 day, 2:03:04`, and their kin. A plain number is none of these.
std::optional<Stamp> read_stamp(std::string_view text);

}  // namespace oomcast::logs
