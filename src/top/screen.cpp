#include "top/screen.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "top/cells.hpp"
#include "top/job_lines.hpp"

namespace oomcast::top {
namespace {

using present::Glance;
using present::Tone;

constexpr std::array order_names = name_list("time left", "use", "growth", "name");
/// The title, the headings and the keys.
constexpr int frame_lines = 3;

bool comes_before(const Glance& a, const Glance& b, Order order) {
  if (order == Order::use && a.used != b.used) return a.used > b.used;
  if (order == Order::growth && a.growth != b.growth) return a.growth > b.growth;
  if (order == Order::name) return std::pair(short_name(a), a.key) < std::pair(short_name(b), b.key);
  return present::is_more_pressing(a, b);
}

void fit(std::vector<Line>& lines, const Canvas& canvas) {
  for (Line& line : lines) line.text = cut(line.text, canvas.width, canvas.has_unicode);
}

}  // namespace

void Screen::show(Snapshot snapshot) {
  snapshot_ = std::move(snapshot);
  sort();
}

void Screen::sort() {
  std::ranges::sort(snapshot_.jobs, [&](const Glance& a, const Glance& b) { return comes_before(a, b, order_); });
  if (is_reversed_) std::ranges::reverse(snapshot_.jobs);
}

void Screen::sort_by(Order order) {
  order_ = order;
  is_reversed_ = false;
  sort();
}

std::ptrdiff_t Screen::selected() const {
  const auto found = std::ranges::find(snapshot_.jobs, chosen_, &Glance::key);
  return found != snapshot_.jobs.end() ? found - snapshot_.jobs.begin() : 0;
}

void Screen::select(std::ptrdiff_t index) {
  const auto& jobs = snapshot_.jobs;
  if (!jobs.empty()) chosen_ = jobs.begin()[std::clamp<std::ptrdiff_t>(index, 0, std::ssize(jobs) - 1)].key;
}

void Screen::press(Key key, const Canvas& canvas) {
  const auto move = [&](std::ptrdiff_t lines) {
    if (is_open_) {
      first_line_ += lines;
    } else {
      select(selected() + lines);
    }
  };
  const int page = std::max(1, canvas.height - frame_lines);
  constexpr int all_the_way = 1'000'000;
  switch (key) {
    case Key::up: move(-1); break;
    case Key::down: move(1); break;
    case Key::page_up: move(-page); break;
    case Key::page_down: move(page); break;
    case Key::first: move(-all_the_way); break;
    case Key::last: move(all_the_way); break;
    case Key::open:
      if (!is_open_) select(selected());
      is_open_ = !snapshot_.jobs.empty();
      first_line_ = 0;
      break;
    case Key::back: is_open_ = false; break;
    case Key::next_order:
      sort_by(static_cast<Order>((static_cast<std::size_t>(order_) + 1) % order_names.size()));
      break;
    case Key::reverse:
      is_reversed_ = !is_reversed_;
      sort();
      break;
  }
}

Line Screen::title() const {
  const std::size_t count = snapshot_.jobs.size() + snapshot_.left_out;
  const auto leaking = std::ranges::count(snapshot_.jobs, Verdict::leak, &Glance::verdict);
  return {fmt::format("{}: {} job{}{}, {} leaking, by {}{}", snapshot_.title, count, count == 1 ? "" : "s",
                      snapshot_.left_out > 0 ? fmt::format(" ({} shown)", snapshot_.jobs.size()) : "", leaking,
                      order_names.at(static_cast<std::size_t>(order_)), is_reversed_ ? ", reversed" : "")};
}

std::vector<Line> Screen::list_page(const Canvas& canvas, int height) {
  const auto& jobs = snapshot_.jobs;
  std::vector<Line> lines{{list_headings(canvas)}};
  if (jobs.empty() && snapshot_.problem.empty())
    lines.insert(lines.end(), {{}, {"  No job is being watched. Start one with: oomcast run -- python train.py"}});
  const std::ptrdiff_t rows = std::max(1, height - 1);
  const std::ptrdiff_t chosen = selected();
  first_row_ =
      std::clamp(std::min(first_row_, std::ssize(jobs) - rows), std::max<std::ptrdiff_t>(0, chosen - rows + 1), chosen);
  for (std::ptrdiff_t index = first_row_; index < std::min(std::ssize(jobs), first_row_ + rows); ++index)
    lines.push_back(list_row(jobs.begin()[index], index == chosen, canvas));
  return lines;
}

std::vector<Line> Screen::job_page(const Canvas& canvas, int height) {
  const auto job = std::ranges::find(snapshot_.jobs, chosen_, &Glance::key);
  if (job == snapshot_.jobs.end()) return {{}, {"This job has ended, or is no longer watched."}};
  std::vector<Line> lines = job_lines(*job, {canvas.width, height, canvas.has_unicode});
  first_line_ = std::clamp<std::ptrdiff_t>(first_line_, 0, std::max<std::ptrdiff_t>(0, std::ssize(lines) - height));
  lines.erase(lines.begin(), lines.begin() + first_line_);
  return lines;
}

std::vector<Line> Screen::draw(const Canvas& canvas) {
  std::vector<Line> lines{title()};
  for (std::string& text : wrapped(snapshot_.problem, canvas.width)) lines.push_back({std::move(text), Tone::bad});
  const int room = std::max(0, canvas.height - 1 - static_cast<int>(lines.size()));
  std::ranges::move(is_open_ ? job_page(canvas, room) : list_page(canvas, room), std::back_inserter(lines));
  lines.resize(static_cast<std::size_t>(std::max(canvas.height - 1, 0)));
  lines.push_back({is_open_ ? "q quit  Esc back  Up/Down scroll"
                            : "q quit  Enter open  Up/Down move  r reverse  sort: t time u use g growth n name"});
  fit(lines, canvas);
  return lines;
}

std::vector<Line> Screen::list(const Canvas& canvas) const {
  std::vector<Line> lines{title(), {list_headings(canvas)}};
  for (const Glance& job : snapshot_.jobs) lines.push_back(list_row(job, false, canvas));
  fit(lines, canvas);
  return lines;
}

}  // namespace oomcast::top
