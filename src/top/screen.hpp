// What `top` shows, and what the keys do to it. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "present/glance.hpp"

namespace oomcast::top {

struct Snapshot {
  std::string title;
  std::vector<present::Glance> jobs;
  std::size_t left_out = 0;  ///< The least pressing, where a server has very many.
  std::string problem;       ///< Why `jobs` may be out of date, or not all.
};

enum class Key : std::uint8_t { up, down, page_up, page_down, first, last, open, back, next_order, reverse };
enum class Order : std::uint8_t { time_left, use, growth, name };

struct Line {
  std::string text;
  present::Tone tone = present::Tone::plain;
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

}  // namespace oomcast::top
