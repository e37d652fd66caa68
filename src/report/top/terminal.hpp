#pragma once

#include <optional>
#include <vector>

#include "report/top/screen.hpp"

struct screen;

namespace oomcast::top {

/// The whole terminal, through ncurses, which also puts it back after a signal and around Ctrl-Z.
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

  /// Waits a moment for a key, and hands it to `screen`.
  Input listen(Screen& screen) const;

 private:
  ::screen* screen_ = nullptr;
  bool has_colour_;
  bool has_unicode_;
};

}  // namespace oomcast::top
