#pragma once

#include "logs/feed.hpp"
#include "logs/values/calendar.hpp"

namespace oomcast::logs {

/// Reads the dates and times of one log, and asks the user where day and month cannot be told apart.
class StampClock {
 public:
  explicit StampClock(Feed& feed) : remarks_(&feed.remarks()), calendar_(feed.options().date_order) {}

  /// Empty if `text` is no stamp. Throws `UserError`.
  std::optional<Seconds> read(std::string_view text, std::int64_t line);

  /// For a copy that looks ahead.
  void keep_quiet() { has_noted_ = true; }

 private:
  Remarks* remarks_;
  Calendar calendar_;
  bool has_noted_ = false;
};

}  // namespace oomcast::logs
