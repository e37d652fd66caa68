#include "report/top/terminal.hpp"

#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"

namespace oomcast::top {
namespace {

constexpr int listen_ms = 200;
/// Long enough for the rest of an arrow key to come over a slow link.
constexpr int escape_ms = 100;
constexpr int escape_key = 27;
constexpr int redraw_key = 12;

constexpr auto keys = std::to_array<std::pair<int, Key>>({{KEY_UP, Key::up},
                                                          {'k', Key::up},
                                                          {KEY_DOWN, Key::down},
                                                          {'j', Key::down},
                                                          {KEY_PPAGE, Key::page_up},
                                                          {KEY_NPAGE, Key::page_down},
                                                          {' ', Key::page_down},
                                                          {KEY_HOME, Key::first},
                                                          {KEY_END, Key::last},
                                                          {'\n', Key::open},
                                                          {KEY_ENTER, Key::open},
                                                          {KEY_RIGHT, Key::open},
                                                          {escape_key, Key::back},
                                                          {KEY_LEFT, Key::back},
                                                          {KEY_BACKSPACE, Key::back},
                                                          {'s', Key::next_order},
                                                          {'r', Key::reverse}});
constexpr auto order_keys = std::to_array<std::pair<int, Order>>(
    {{'t', Order::time_left}, {'u', Order::use}, {'g', Order::growth}, {'n', Order::name}});

/// SSH passes on the name of a terminal that the other machine may never have heard of.
SCREEN* open_screen() {
  // A bundled ncurses knows only the folder in which it was built. An empty entry stands for that.
  ::setenv("TERMINFO_DIRS", ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
  // Otherwise a shell that exports LINES and COLUMNS would fix the size for good.
  ::unsetenv("LINES");
  ::unsetenv("COLUMNS");
  for (const char* const name : {static_cast<const char*>(nullptr), "xterm", "vt100"}) {
    if (SCREEN* const screen = ::newterm(name, stdout, stdin)) return screen;
  }
  throw UserError("top: there is no terminfo for this terminal; install ncurses-base, or use oomcast top --once");
}

bool has_hung_up() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return ::poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
}

}  // namespace

Terminal::Terminal(bool has_colour, bool has_unicode)
    : screen_(open_screen()), has_colour_(has_colour && ::has_colors()), has_unicode_(has_unicode) {
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  // What tmux and PuTTY send, whatever TERM says.
  ::define_key("\033[1~", KEY_HOME);
  ::define_key("\033[4~", KEY_END);
  ::set_escdelay(escape_ms);
  ::wtimeout(stdscr, listen_ms);
  if (!has_colour_) return;
  ::start_color();
  const short background = ::use_default_colors() == OK ? -1 : COLOR_BLACK;
  ::init_pair(static_cast<short>(Tone::good), COLOR_GREEN, background);
  ::init_pair(static_cast<short>(Tone::warning), COLOR_YELLOW, background);
  ::init_pair(static_cast<short>(Tone::bad), COLOR_RED, background);
}

Terminal::~Terminal() {
  ::endwin();
  ::delscreen(screen_);
}

Canvas Terminal::canvas() const { return {::getmaxx(stdscr), ::getmaxy(stdscr), has_unicode_}; }

void Terminal::paint(const std::vector<Line>& lines) const {
  ::werase(stdscr);
  int row = 0;
  for (const auto& [text, tone, is_highlighted] : lines) {
    const attr_t looks = (is_highlighted ? A_REVERSE : A_NORMAL) | (tone == Tone::bad ? A_BOLD : A_NORMAL);
    ::wattr_set(stdscr, looks, has_colour_ ? static_cast<short>(tone) : short{0}, nullptr);
    ::mvwaddstr(stdscr, row++, 0, text.c_str());
  }
  ::wrefresh(stdscr);
}

Terminal::Input Terminal::listen(Screen& screen) const {
  const int pressed = ::wgetch(stdscr);
  if (pressed == 'q' || (pressed == ERR && has_hung_up())) return Input::quit;
  if (pressed == redraw_key) ::clearok(stdscr, true);
  for (const auto& [code, key] : keys) {
    if (code == pressed) screen.press(key, canvas());
  }
  for (const auto& [code, order] : order_keys) {
    if (code == pressed) screen.sort_by(order);
  }
  return Input::none;
}

}  // namespace oomcast::top
