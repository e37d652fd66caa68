#include "present/labelled.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace oomcast::present {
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

}  // namespace oomcast::present
