#include "present/style.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "core/environment.hpp"
#include "core/text.hpp"

namespace oomcast::present {
namespace {

bool locale_is_utf8() {
  for (const char* const variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto name = environment_variable(variable)) return contains(replaced(lowercase(*name), "-", ""), "utf8");
  }
  return false;
}

}  // namespace

Tone tone_of(Level level) {
  static constexpr std::array tones{Tone::good, Tone::plain, Tone::warning, Tone::bad};
  return tones.at(static_cast<std::size_t>(level));
}

Style Style::of(int descriptor) {
  Style style;
  style.has_codes_ =
      ::isatty(descriptor) == 1 && !environment_variable("NO_COLOR") && environment_variable("TERM") != "dumb";
  style.has_unicode_ = locale_is_utf8();
  return style;
}

std::string Style::paint(Tone tone, std::string_view text) const {
  static constexpr std::array codes{"", "32", "1;33", "1;31"};
  if (!has_codes_ || tone == Tone::plain) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

}  // namespace oomcast::present
