#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"
#include "present/style.hpp"

namespace oomcast::present {

/// Standard error, shared with a job that may be in the middle of a line or of a progress bar.
/// A reader that has stopped reading does not hold up sampling: lines wait here, within a bound.
class Console {
 public:
  explicit Console(int descriptor) : descriptor_(descriptor), style_(Style::of(descriptor)) {}

  [[nodiscard]] const Style& style() const { return style_; }

  /// Writes whole lines at a time when the job is not writing: before its start, or after its end.
  void say(std::string_view lines);

  /// Writes whole lines while the job runs. On a terminal they go above the cursor's line, which stays as it is;
  /// elsewhere they start on a line of their own.
  void interject(std::string_view lines);

  /// Writes what is waiting, for as long as the reader takes it within `patience`.
  void flush(Seconds patience = 0s);

 private:
  void send(std::string text);
  [[nodiscard]] std::optional<bool> at_line_start() const;

  int descriptor_;
  Style style_;
  std::deque<std::string> waiting_;
};

/// The codes and text that put `lines` above the cursor's line on a terminal `width` columns wide.
std::string insert_above_cursor(std::string_view lines, std::size_t width);

}  // namespace oomcast::present
