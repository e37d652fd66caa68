// Output to standard error, which oomcast shares with the job.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "base/terminal.hpp"
#include "base/units.hpp"

namespace oomcast::report {

/// Prints next to a job that may be in the middle of a line or of a progress bar. It never blocks, so a reader that has
/// stopped reading cannot delay sampling: messages wait in a bounded queue.
class Console {
 public:
  explicit Console(int descriptor) : descriptor_(descriptor), style_(Style::of(descriptor)) {}

  [[nodiscard]] const Style& style() const { return style_; }

  /// Writes whole lines at a time when the job is not writing: before its start, or after its end.
  void print(std::string_view lines);

  /// Writes whole lines while the job runs. On a terminal they go above the cursor's line, which is not changed;
  /// elsewhere they start on a line of their own.
  void print_during_job(std::string_view lines);

  /// Writes the waiting messages. Stops when the reader does not accept one within `timeout`.
  void flush(Seconds timeout = 0s);

 private:
  void send(std::string text);
  [[nodiscard]] std::optional<bool> at_line_start() const;

  int descriptor_;
  Style style_;
  std::deque<std::string> waiting_;
};

/// A progress bar that appears on a terminal if the work takes long. It is erased when the work is done.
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
