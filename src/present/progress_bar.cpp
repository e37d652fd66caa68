#include "present/progress_bar.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/descriptor.hpp"
#include "core/units.hpp"

namespace oomcast::present {
namespace {

constexpr auto first_draw_after = 500ms;
constexpr auto redraw_period = 100ms;
constexpr std::size_t bar_width = 30;

}  // namespace

ProgressBar::ProgressBar(int descriptor, std::string label)
    : descriptor_(descriptor),
      label_(std::move(label)),
      is_terminal_(::isatty(descriptor) == 1),
      next_draw_(std::chrono::steady_clock::now() + first_draw_after) {}

ProgressBar::~ProgressBar() {
  if (drawn_ > 0) write_all(descriptor_, "\r" + std::string(drawn_, ' ') + "\r");
}

void ProgressBar::update(double share) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now < next_draw_) return;
  next_draw_ = now + redraw_period;
  share = std::clamp(share, 0.0, 1.0);
  const std::string filled(static_cast<std::size_t>(share * bar_width), '#');
  const std::string line = fmt::format("{} [{:<{}}] {:3.0f}%", label_, filled, bar_width, 100 * share);
  drawn_ = line.size();
  write_all(descriptor_, "\r" + line);
}

}  // namespace oomcast::present
