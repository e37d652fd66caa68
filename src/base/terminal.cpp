#include "base/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/process.hpp"
#include "base/text.hpp"

namespace oomcast {
namespace {

/// With the label, a line is then 110 columns wide at most.
constexpr int labelled_text_columns = 100;

bool locale_is_utf8() {
  for (const char* const variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (const auto name = environment_variable(variable)) return contains(replaced(lowercase(*name), "-", ""), "utf8");
  }
  return false;
}

/// One character or one colour code.
struct Glyph {
  std::string_view bytes;
  int columns = 1;
  bool is_printable = false;
};

/// `text` must not be empty. A byte that is not valid UTF-8 counts as a character that cannot be printed.
Glyph first_glyph(std::string_view text) {
  if (text.starts_with("\033[")) {
    const std::size_t end = text.find_first_not_of("0123456789;", 2);
    if (end != std::string_view::npos && text[end] == 'm') return {text.substr(0, end + 1), 0};
  }
  utf8proc_int32_t character = 0;
  const auto size =
      ::utf8proc_iterate(std::bit_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
  if (size <= 0) return {text.substr(0, 1)};
  const std::string_view bytes = text.substr(0, static_cast<std::size_t>(size));
  switch (::utf8proc_category(character)) {
    case UTF8PROC_CATEGORY_CC:  // Control characters.
    case UTF8PROC_CATEGORY_CN:  // Unassigned code points.
    case UTF8PROC_CATEGORY_ZL:  // Line and paragraph separators.
    case UTF8PROC_CATEGORY_ZP: return {bytes};
    default: return {bytes, ::utf8proc_charwidth(character), true};
  }
}

/// The longest start of `text` that fits in `columns`.
std::string_view start_within(std::string_view text, int columns) {
  std::size_t size = 0;
  while (size < text.size()) {
    const Glyph glyph = first_glyph(text.substr(size));
    columns -= glyph.columns;
    if (columns < 0) break;
    size += glyph.bytes.size();
  }
  return text.substr(0, size);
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

int columns_of(std::string_view text) {
  int columns = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    columns += glyph.columns;
    text.remove_prefix(glyph.bytes.size());
  }
  return columns;
}

std::string cut(std::string_view text, int columns, bool has_unicode) {
  const std::string safe = printable(text);
  std::string shown;
  for (std::string_view rest = safe; !rest.empty();) {
    const Glyph glyph = first_glyph(rest);
    shown += glyph.is_printable && (has_unicode || glyph.bytes.size() == 1) ? glyph.bytes : "?";
    rest.remove_prefix(glyph.bytes.size());
  }
  return std::string(start_within(shown, columns));
}

std::string cell(std::string_view text, int columns, bool has_unicode) {
  if (columns <= 0) return {};
  // Two more columns hold any character, so they show whether the text goes on.
  std::string kept = cut(text, columns + 2, has_unicode);
  if (columns_of(kept) > columns) kept = cut(kept, columns - 1, has_unicode) + "~";
  return kept.append(static_cast<std::size_t>(columns - columns_of(kept)), ' ');
}

std::string_view take_line(std::string_view& text, int columns, LongWords long_words) {
  // Two columns hold any character, so the line is never empty.
  std::string_view line = start_within(text, std::max(columns, 2));
  if (line.size() < text.size()) {
    const std::size_t space = text.rfind(' ', line.size());
    if (space != std::string_view::npos && space > text.find_first_not_of(' ')) {
      line = text.substr(0, space);
    } else if (long_words == LongWords::keep_whole) {
      line = text.substr(0, text.find(' ', line.size()));
    }
  }
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ', line.size())));
  return line;
}

std::vector<std::string> wrapped(std::string_view text, int columns) {
  const std::string safe = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = trim(safe); !rest.empty();) lines.emplace_back(take_line(rest, columns));
  return lines;
}

std::string row(std::string_view label, std::string_view text) { return fmt::format("  {:<7} {}\n", label, text); }

std::string labelled(std::string_view label, std::string_view text) {
  const std::string single_spaced = fmt::format("{}", fmt::join(words(text, " "), " "));
  std::string_view rest = single_spaced;
  std::string lines = row(label, take_line(rest, labelled_text_columns, LongWords::keep_whole));
  while (!rest.empty()) lines += row("", take_line(rest, labelled_text_columns, LongWords::keep_whole));
  return lines;
}

}  // namespace oomcast
