#include "present/style.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "core/environment.hpp"

namespace oomcast::present {

Style Style::of(int descriptor) {
  Style style;
  style.has_codes_ =
      ::isatty(descriptor) == 1 && !environment_variable("NO_COLOR") && environment_variable("TERM") != "dumb";
  return style;
}

std::string Style::paint(Tone tone, std::string_view text) const {
  static constexpr std::array codes{"", "32", "1;33", "1;31"};
  if (!has_codes_ || tone == Tone::plain) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

}  // namespace oomcast::present
