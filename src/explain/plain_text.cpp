#include "explain/plain_text.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "logs/text_file.hpp"

namespace oomcast::explain {
namespace {

constexpr char escape = '\x1b';

bool is_control(char c) { return static_cast<unsigned char>(c) < ' '; }

/// Of the terminal code at the front of `text`. Only the sort that sets colours and moves the cursor is longer than 1.
std::size_t length_of_code(std::string_view text) {
  if (text.size() < 2 || text[1] != '[') return 1;
  std::size_t end = 2;
  while (end < text.size() && text[end] >= ' ' && text[end] < '@') ++end;
  return std::min(end + 1, text.size());
}

}  // namespace

std::string_view plain_text(std::string_view line, std::string& room) {
  if (std::ranges::all_of(line, [](char c) { return c >= ' ' && c < '\x7f'; })) return line;
  const std::string decoded = logs::as_utf8(line);
  room.clear();
  for (std::string_view rest = decoded; !rest.empty();) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if(rest, is_control) - rest.begin());
    room += rest.substr(0, length);
    rest.remove_prefix(length);
    if (rest.empty()) break;
    if (rest.front() != escape && !room.ends_with(' ')) room += ' ';
    rest.remove_prefix(rest.front() == escape ? length_of_code(rest) : 1);
  }
  return room;
}

bool is_folded(std::string_view line) {
  // A Windows path may hold `\n` too.
  return contains(line, "\\") && (contains(line, "\\n ") || contains(line, "\\n\\") || contains(line, "{\""));
}

std::vector<std::string> unfolded(std::string_view line) {
  std::string text = replaced(line, "\\\\", "/");
  for (const auto& [from, to] : {std::pair{"\\n", "\n"},
                                 {"\\r", "\n"},
                                 {"\\t", " "},
                                 {"\\\"", "\""},
                                 {"\\'", "'"},
                                 {"\\u001b", "\x1b"},
                                 {"\\u003c", "<"},
                                 {"\\u003e", ">"}})
    text = replaced(text, from, to);
  std::vector<std::string> lines;
  std::string room;
  for (const std::string_view part : words(text, "\n")) lines.emplace_back(plain_text(part, room));
  return lines;
}

}  // namespace oomcast::explain
