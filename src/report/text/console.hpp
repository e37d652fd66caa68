#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "base/terminal.hpp"
#include "base/units.hpp"

namespace oomcast::report {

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

  /// Writes what is waiting, for as long as the reader takes it within `timeout`.
  void flush(Seconds timeout = 0s);

 private:
  void send(std::string text);
  [[nodiscard]] std::optional<bool> at_line_start() const;

  int descriptor_;
  Style style_;
  std::deque<std::string> waiting_;
};

/// The codes and text that put `lines` above the cursor's line on a terminal `width` columns wide.
std::string insert_above_cursor(std::string_view lines, std::size_t width);

/// A bar on a terminal for work that turns out to be long. It is wiped when the work is done.
class ProgressBar {
 public:
  ProgressBar(int descriptor, std::string label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  /// `share` is from 0 to 1.
  void update(double share);

 private:
  int descriptor_;
  std::string label_;
  bool is_terminal_;
  std::chrono::steady_clock::time_point next_draw_;
  std::size_t drawn_ = 0;
};

}  // namespace oomcast::report
