// What `top` shows, and what the keys do to it. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/words/job_row.hpp"

namespace oomcast::top {

struct Snapshot {
  std::string title;
  std::vector<report::JobRow> jobs;
  std::size_t left_out = 0;  ///< The least pressing, where a server has very many.
  std::string problem;       ///< Why `jobs` may be out of date, or not all.
};

enum class Key : std::uint8_t { up, down, page_up, page_down, first, last, open, back, next_order, reverse };
enum class Order : std::uint8_t { time_left, use, growth, name };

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
  void press(Key key, const Canvas& canvas);
  void sort_by(Order order);

  /// As many lines as the canvas is high, none wider than it.
  std::vector<Line> draw(const Canvas& canvas);

  /// The whole list and no keys, for a pipe.
  [[nodiscard]] std::vector<Line> list(const Canvas& canvas) const;

 private:
  void sort();
  void select(std::ptrdiff_t index);
  [[nodiscard]] std::ptrdiff_t selected() const;
  [[nodiscard]] Line title() const;
  std::vector<Line> list_page(const Canvas& canvas, int height);
  std::vector<Line> job_page(const Canvas& canvas, int height);

  Snapshot snapshot_;
  Order order_ = Order::time_left;
  bool is_reversed_ = false;
  std::string chosen_;  ///< The key of the job that the user has moved to, so the choice stays with it when rows move.
  bool is_open_ = false;
  std::ptrdiff_t first_row_ = 0;
  std::ptrdiff_t first_line_ = 0;  ///< Of the open job.
};

// One job as a row of the list, and as a page of its own.

/// `train.py` for `/opt/conda/bin/python /home/me/train.py`.
std::string short_name(const report::JobRow& job);

std::string list_headings(const Canvas& canvas);
Line list_row(const report::JobRow& job, bool is_selected, const Canvas& canvas);

/// The chart takes the height that the words leave, so there may be more lines than fit.
std::vector<Line> job_lines(const report::JobRow& job, const Canvas& canvas);

}  // namespace oomcast::top
