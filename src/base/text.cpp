#include "base/text.hpp"

#include <uriparser/Uri.h>
#include <utf8proc.h>

#include <algorithm>
#include <bit>

#include "base/masker/masker.hpp"

namespace oomcast {

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view next_word(std::string_view& text, std::string_view separators) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(separators)));
  const std::size_t end = separators.size() == 1 ? text.find(separators.front()) : text.find_first_of(separators);
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(word.size());
  return word;
}

std::vector<std::string_view> words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> found;
  for (auto word = next_word(text, separators); !word.empty(); word = next_word(text, separators))
    found.push_back(word);
  return found;
}

std::string printable(std::string_view text) {
  std::string safe(text);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] >= ' ' && text[at] <= '~') continue;
    utf8proc_int32_t code = 0;
    const auto length =
        ::utf8proc_iterate(std::bit_cast<const utf8proc_uint8_t*>(&text[at]), std::ssize(text.substr(at)), &code);
    if (length > 0 && ::utf8proc_category(code) != UTF8PROC_CATEGORY_CC) {
      at += static_cast<std::size_t>(length) - 1;
    } else {
      safe[at] = '?';
    }
  }
  return safe;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string_view whole_characters(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  const auto continues = [&](std::size_t i) { return ::utf8proc_utf8class[static_cast<unsigned char>(text[i])] == 0; };
  std::size_t size = most_bytes;
  while (size > 0 && most_bytes - size < 3 && continues(size)) --size;
  return text.substr(0, size);
}

std::string shortened(std::string_view text, std::size_t most_bytes) {
  constexpr std::string_view dots = "...";
  if (text.size() <= most_bytes || most_bytes < dots.size()) return std::string(whole_characters(text, most_bytes));
  return std::string(whole_characters(text, most_bytes - dots.size())).append(dots);
}

std::string percent_encoded(std::string_view text) {
  std::string encoded(3 * text.size() + 1, '\0');
  return {encoded.data(), ::uriEscapeExA(text.begin(), text.end(), encoded.data(), URI_FALSE, URI_FALSE)};
}

std::string percent_decoded(std::string_view text) {
  std::string plain(text);
  return {plain.c_str(), ::uriUnescapeInPlaceA(plain.data())};
}

std::string excerpt(std::string_view text) {
  const std::string masked = Masker::of_this_process().text(text);
  text = masked;
  const std::size_t longest = std::min<std::size_t>(text.find("://"), 57) + 3;
  return "'" + printable(text.substr(0, longest)) + (text.size() > longest ? "...'" : "'");
}

}  // namespace oomcast
