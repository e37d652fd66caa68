#include "top/cells.hpp"

#include <algorithm>
#include <cwchar>

#include "core/text.hpp"

namespace oomcast::top {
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

}  // namespace oomcast::top
