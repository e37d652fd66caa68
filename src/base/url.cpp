#include "base/url.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace oomcast {
namespace {

/// Takes what comes before the first of `ends` off the front of `text`.
std::string_view take_until(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view after(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + 1);
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  if (text.find(' ') != std::string_view::npos || printable(text) != text) return std::nullopt;
  Url url{.scheme = lowercase(take_until(text, ":"))};
  if (!text.starts_with("://")) return std::nullopt;
  text.remove_prefix(3);
  const std::string_view authority = take_until(text, "/?#");
  const std::size_t at = authority.rfind('@');
  if (at != std::string_view::npos) url.login = authority.substr(0, at);
  url.host = authority.substr(at + 1);
  url.path = take_until(text, "?#");
  url.query = after(take_until(text, "#"), '?');

  // A password with a bare slash in it would otherwise pass for a port, and be shown.
  const std::string_view port = after(url.host.starts_with('[') ? after(url.host, ']') : url.host, ':');
  if (url.host.empty() || url.host.starts_with(':') || (!port.empty() && !to_number<std::uint16_t>(port)))
    return std::nullopt;
  return url;
}

std::string Url::text() const {
  return fmt::format("{}://{}{}{}{}{}{}", scheme, login, login.empty() ? "" : "@", host, path, query.empty() ? "" : "?",
                     query);
}

std::string Url::user() const { return percent_decoded(login.substr(0, login.find(':'))); }
std::string Url::password() const { return percent_decoded(after(login, ':')); }

std::vector<std::pair<std::string, std::string>> Url::parameters() const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string_view pair : words(query, "&"))
    found.emplace_back(pair.substr(0, pair.find('=')), percent_decoded(after(pair, '=')));
  return found;
}

}  // namespace oomcast
