#include "report/text/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace oomcast::report {
namespace {

/// While the reader is not reading, this many messages are kept, and older ones are dropped.
constexpr std::size_t most_waiting = 200;

/// Work that ends sooner than this shows no progress bar.
constexpr auto first_draw_after = 500ms;
constexpr auto redraw_period = 100ms;
constexpr std::size_t bar_width = 30;

/// The escape codes and text that put `lines` above the cursor's line, wrapped to `width` columns.
std::string insert_above_cursor(std::string_view lines, int width) {
  // Make room below (which scrolls at the bottom and keeps the column), come back, save the cursor, push its line
  // down, write; then go back to the saved column, one row lower.
  constexpr std::string_view before = "\033D\033[A\0337\033[L\r";
  constexpr std::string_view after = "\r\n\0338\033[B";
  std::string codes;
  for (std::string_view line : words(lines, "\n")) {
    while (!line.empty()) codes += fmt::format("{}{}{}", before, take_line(line, width), after);
  }
  return codes;
}

}  // namespace

void Console::print(std::string_view lines) { send((at_line_start().value_or(true) ? "" : "\n") + std::string(lines)); }

void Console::print_during_job(std::string_view lines) {
  winsize size{};
  if (style_.has_codes() && ::ioctl(descriptor_, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 && size.ws_row > 1) {
    send(insert_above_cursor(lines, size.ws_col - 1));
  } else {
    send((at_line_start().value_or(false) ? "" : "\n") + std::string(lines));
  }
}

void Console::send(std::string text) {
  if (waiting_.size() == most_waiting) waiting_.pop_front();
  waiting_.push_back(std::move(text));
  flush();
}

void Console::flush(Seconds timeout) {
  // O_NONBLOCK would also apply to the job, which shares the file. A pipe that polls as writable accepts a message of
  // this size without blocking.
  for (pollfd wanted{.fd = descriptor_, .events = POLLOUT}; !waiting_.empty(); waiting_.pop_front()) {
    if (::poll(&wanted, 1, poll_timeout(timeout)) <= 0) return;
    write_all(descriptor_, waiting_.front());
  }
}

/// Known only if the output is a regular file, whose last byte can be read.
std::optional<bool> Console::at_line_start() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  if (status.st_size == 0) return true;
  const Descriptor file(::open(fmt::format("/proc/self/fd/{}", descriptor_).c_str(), O_RDONLY | O_CLOEXEC));
  char last = 0;
  if (::pread(file.get(), &last, 1, status.st_size - 1) != 1) return std::nullopt;
  return last == '\n';
}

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

}  // namespace oomcast::report
