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

constexpr int key_wait_ms = 200;
/// Long enough for the rest of an arrow key to come over a slow link.
constexpr int escape_ms = 100;
constexpr int escape_key = 27;
constexpr int redraw_key = 12;

constexpr auto keys = std::to_array<std::pair<int, ScreenAction>>({{KEY_UP, ScreenAction::up},
                                                                   {'k', ScreenAction::up},
                                                                   {KEY_DOWN, ScreenAction::down},
                                                                   {'j', ScreenAction::down},
                                                                   {KEY_PPAGE, ScreenAction::page_up},
                                                                   {KEY_NPAGE, ScreenAction::page_down},
                                                                   {' ', ScreenAction::page_down},
                                                                   {KEY_HOME, ScreenAction::first},
                                                                   {KEY_END, ScreenAction::last},
                                                                   {'\n', ScreenAction::open},
                                                                   {KEY_ENTER, ScreenAction::open},
                                                                   {KEY_RIGHT, ScreenAction::open},
                                                                   {escape_key, ScreenAction::back},
                                                                   {KEY_LEFT, ScreenAction::back},
                                                                   {KEY_BACKSPACE, ScreenAction::back},
                                                                   {'s', ScreenAction::next_order},
                                                                   {'r', ScreenAction::reverse}});
constexpr auto order_keys = std::to_array<std::pair<int, JobOrder>>(
    {{'t', JobOrder::time_left}, {'u', JobOrder::use}, {'g', JobOrder::growth}, {'n', JobOrder::name}});

/// Falls back to common terminal types, because SSH may pass on a TERM that this machine has no terminfo for.
SCREEN* open_screen() {
  // A bundled ncurses knows only the folder in which it was built. The empty entry keeps that folder.
  ::setenv("TERMINFO_DIRS", ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
  // Otherwise a shell that exports LINES and COLUMNS would stop ncurses from noticing a resize.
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
  // tmux and PuTTY send these sequences, whatever TERM says.
  ::define_key("\033[1~", KEY_HOME);
  ::define_key("\033[4~", KEY_END);
  ::set_escdelay(escape_ms);
  ::wtimeout(stdscr, key_wait_ms);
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
    const attr_t attributes = (is_highlighted ? A_REVERSE : A_NORMAL) | (tone == Tone::bad ? A_BOLD : A_NORMAL);
    ::wattr_set(stdscr, attributes, has_colour_ ? static_cast<short>(tone) : short{0}, nullptr);
    ::mvwaddstr(stdscr, row++, 0, text.c_str());
  }
  ::wrefresh(stdscr);
}

Terminal::Input Terminal::read_key(Screen& screen) const {
  const int pressed = ::wgetch(stdscr);
  if (pressed == 'q' || (pressed == ERR && has_hung_up())) return Input::quit;
  if (pressed == redraw_key) ::clearok(stdscr, true);
  for (const auto& [code, action] : keys) {
    if (code == pressed) screen.press(action, canvas());
  }
  for (const auto& [code, order] : order_keys) {
    if (code == pressed) screen.sort_by(order);
  }
  return Input::none;
}

}  // namespace oomcast::top
