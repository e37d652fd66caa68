#include "base/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cwchar>

#include "base/process.hpp"
#include "base/text.hpp"

namespace oomcast {
namespace {

bool locale_is_utf8() {
  for (const char* const variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto name = environment_variable(variable)) return contains(replaced(lowercase(*name), "-", ""), "utf8");
  }
  return false;
}

}  // namespace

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

namespace {

constexpr std::size_t text_width = 100;

}  // namespace

std::string row(std::string_view label, std::string_view text) { return fmt::format("  {:<7} {}\n", label, text); }

std::string labelled(std::string_view label, std::string_view text) {
  std::string lines;
  std::string line;
  const auto end_line = [&] {
    lines += row(lines.empty() ? label : "", line);
    line.clear();
  };
  for (const std::string_view word : words(text, " ")) {
    if (!line.empty() && line.size() + word.size() >= text_width) end_line();
    line.append(line.empty() ? "" : " ").append(word);
  }
  end_line();
  return lines;
}

namespace {

struct Glyph {
  std::string_view bytes;
  int columns = 1;
};

/// Takes a character off the front of valid UTF-8. The locale says how wide it is, and whether it can be shown.
Glyph take_glyph(std::string_view& text, bool has_unicode) {
  const auto continues = [](char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; };
  const auto size = static_cast<std::size_t>(std::find_if_not(text.begin() + 1, text.end(), continues) - text.begin());
  const std::string_view bytes = text.substr(0, size);
  text.remove_prefix(size);
  if (size == 1) return {bytes};
  wchar_t character = 0;
  std::mbstate_t state{};
  const int columns =
      has_unicode && std::mbrtowc(&character, bytes.data(), bytes.size(), &state) == size ? ::wcwidth(character) : -1;
  return columns < 0 ? Glyph{"?"} : Glyph{bytes, columns};
}

/// How many bytes of `text` fit.
std::size_t bytes_within(std::string_view text, int columns) {
  std::string_view rest = text;
  for (std::string_view next = rest; !next.empty() && (columns -= take_glyph(next, true).columns) >= 0;) rest = next;
  return text.size() - rest.size();
}

}  // namespace

int columns_of(std::string_view text) {
  int columns = 0;
  while (!text.empty()) columns += take_glyph(text, true).columns;
  return columns;
}

std::string cut(std::string_view text, int columns, bool has_unicode) {
  const std::string safe = printable(text);
  std::string kept;
  for (std::string_view rest = safe; !rest.empty();) {
    const Glyph glyph = take_glyph(rest, has_unicode);
    columns -= glyph.columns;
    if (columns < 0) break;
    kept += glyph.bytes;
  }
  return kept;
}

std::string cell(std::string_view text, int columns, bool has_unicode) {
  if (columns <= 0) return {};
  std::string kept = cut(text, columns + 2, has_unicode);
  if (columns_of(kept) > columns) kept = cut(kept, columns - 1, has_unicode) + "~";
  return kept.append(static_cast<std::size_t>(columns - columns_of(kept)), ' ');
}

std::vector<std::string> wrapped(std::string_view text, int columns) {
  const std::string safe = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = trim(safe); !rest.empty();) {
    // Two columns hold any character.
    std::size_t size = bytes_within(rest, std::max(columns, 2));
    if (const std::size_t space = rest.rfind(' ', size); size < rest.size() && space != std::string_view::npos)
      size = space;
    lines.emplace_back(rest.substr(0, size));
    rest = trim(rest.substr(size));
  }
  return lines;
}

}  // namespace oomcast
