#pragma once

#include <vector>

#include "report/top/screen.hpp"

struct screen;

namespace oomcast::top {

/// Takes over the terminal through ncurses, which also restores the terminal after a signal and on Ctrl-Z.
class Terminal {
 public:
  enum class Input : std::uint8_t { none, quit };

  /// Throws `UserError` if no description of the terminal can be found.
  Terminal(bool has_colour, bool has_unicode);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  [[nodiscard]] Canvas canvas() const;
  void paint(const std::vector<Line>& lines) const;

  /// Waits briefly for a key, and passes it to `screen`.
  Input read_key(Screen& screen) const;

 private:
  ::screen* screen_ = nullptr;
  bool has_colour_;
  bool has_unicode_;
};

}  // namespace oomcast::top
