#include "logs/columns/name_words.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace oomcast::logs {
namespace {

constexpr std::size_t longest_name = 256;

constexpr auto translations = std::to_array<std::pair<std::string_view, std::string_view>>({{"%", " percent "},
                                                                                            {"显存", " vram "},
                                                                                            {"内存", " memory "},
                                                                                            {"使用率", " percent "},
                                                                                            {"占用率", " percent "},
                                                                                            {"利用率", " util "},
                                                                                            {"已用", " used "},
                                                                                            {"使用", " used "},
                                                                                            {"占用", " used "},
                                                                                            {"总", " total "},
                                                                                            {"剩余", " free "},
                                                                                            {"可用", " free "},
                                                                                            {"空闲", " free "},
                                                                                            {"时间", " time "},
                                                                                            {"日期", " date "},
                                                                                            {"秒", " s "},
                                                                                            {"温度", " temp "},
                                                                                            {"编号", " id "}});

bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

bool is_listed(std::string_view word, std::string_view list) {
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

/// Whether a new word begins at `at`: `gpu|0`, `mem|Used`, but not `Mi|B`.
bool begins_word(std::string_view text, std::size_t at) {
  if (is_digit(text[at]) != is_digit(text[at - 1])) return true;
  return is_lower(text[at - 1]) && is_upper(text[at]) && at + 1 < text.size() && is_lower(text[at + 1]);
}

}  // namespace

NameWords::NameWords(std::string_view name, std::string_view vocabulary) {
  std::string text(name.substr(0, longest_name));
  for (const auto& [from, to] : translations) text = replaced(text, from, to);
  std::ranges::replace_if(text, [](char c) { return !is_lower(c) && !is_upper(c) && !is_digit(c); }, ' ');
  for (const std::string_view run : words(text)) {
    std::size_t start = 0;
    for (std::size_t at = 1; at <= run.size(); ++at) {
      if (at < run.size() && !begins_word(run, at)) continue;
      add(lowercase(run.substr(start, at - start)), vocabulary);
      start = at;
    }
  }
}

void NameWords::add(std::string_view word, std::string_view vocabulary) {
  const std::size_t before = words_.size();
  for (std::string_view rest = word; !rest.empty();) {
    std::size_t length = std::min<std::size_t>(rest.size(), 12);
    while (length > 1 && !is_listed(rest.substr(0, length), vocabulary)) --length;
    if (length == 1) {
      words_.resize(before);
      words_.emplace_back(word);
      return;
    }
    words_.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
  }
}

bool NameWords::any_of(std::string_view list) const {
  return std::ranges::any_of(words_, [&](const std::string& word) { return is_listed(word, list); });
}

bool NameWords::all_of(std::string_view list) const {
  return !words_.empty() && std::ranges::all_of(words_, [&](const std::string& word) { return is_listed(word, list); });
}

std::optional<int> NameWords::number_after(std::string_view list) const {
  for (std::size_t i = 1; i < words_.size(); ++i) {
    if (const auto number = to_number<std::uint8_t>(words_[i]); number && is_listed(words_[i - 1], list))
      return *number;
  }
  return std::nullopt;
}

}  // namespace oomcast::logs
