// The layout of `top`, and how the keys change it. This file does no I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/overview.hpp"

namespace oomcast::top {

struct Snapshot {
  std::string title;
  std::vector<report::JobRow> jobs;
  std::size_t left_out = 0;  ///< How many less urgent jobs the server did not send.
  std::string problem;       ///< Why `jobs` may be out of date or incomplete.
};

enum class ScreenAction : std::uint8_t { up, down, page_up, page_down, first, last, open, back, next_order, reverse };
enum class JobOrder : std::uint8_t { time_left, use, growth, name };

struct Line {
  std::string text;
  Tone tone = Tone::plain;
  bool is_highlighted = false;
};

struct Canvas {
  int width = 80;
  int height = 24;
  bool has_unicode = false;
};

class Screen {
 public:
  void show(Snapshot snapshot);
  void press(ScreenAction action, const Canvas& canvas);
  void sort_by(JobOrder order);

  /// Returns exactly `canvas.height` lines, none wider than the canvas.
  std::vector<Line> draw(const Canvas& canvas);

  /// The whole list without the key help, for a pipe.
  [[nodiscard]] std::vector<Line> list(const Canvas& canvas) const;

 private:
  void sort();
  void select(std::ptrdiff_t index);
  [[nodiscard]] std::ptrdiff_t selected() const;
  [[nodiscard]] Line title() const;
  std::vector<Line> list_page(const Canvas& canvas, int height);
  std::vector<Line> job_page(const Canvas& canvas, int height);

  Snapshot snapshot_;
  JobOrder order_ = JobOrder::time_left;
  bool is_reversed_ = false;
  std::string chosen_;  ///< The key of the selected job, so that the selection follows the job when rows move.
  bool is_open_ = false;
  std::ptrdiff_t first_row_ = 0;
  std::ptrdiff_t first_line_ = 0;  ///< How far the open job's page is scrolled.
};

/// The page of one job. Its chart takes the height that the text leaves. There may be more lines than fit the canvas.
std::vector<Line> job_lines(const report::JobRow& job, const Canvas& canvas);

}  // namespace oomcast::top
