// Takes any bytes for a server's answer to `top`, and draws the jobs in them.
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "base/text.hpp"
#include "report/html/overview_json.hpp"
#include "report/top/screen.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace oomcast;
  const auto overview = report::parse_overview({std::bit_cast<const char*>(data), size});
  if (!overview) return 0;
  top::Screen screen;
  screen.show({.jobs = overview->jobs});
  for (const top::Key key : {top::Key::next_order, top::Key::open}) {
    screen.press(key, {});
    for (const top::Line& line : screen.draw({})) {
      if (printable(line.text) != line.text) std::abort();
    }
  }
  return 0;
}
