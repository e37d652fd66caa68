// Parses any bytes as a server's response to `top`, and draws the jobs in it.
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "report/overview.hpp"
#include "report/top/screen.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace oomcast;
  const auto overview = report::parse_overview({std::bit_cast<const char*>(data), size});
  if (!overview) return 0;
  top::Screen screen;
  screen.show({.jobs = overview->jobs});
  for (const top::ScreenAction action : {top::ScreenAction::next_order, top::ScreenAction::open}) {
    screen.press(action, {});
    for (const top::Line& line : screen.draw({})) {
      if (printable(line.text) != line.text) std::abort();
    }
  }
  return 0;
}
