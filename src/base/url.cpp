#include "base/url.hpp"

#include <fmt/format.h>
#include <uriparser/Uri.h>

#include <memory>

#include "base/text.hpp"

namespace oomcast {
namespace {

/// People paste URLs that RFC 3986 forbids but curl accepts: a mail address as the user, a password with brackets, a
/// query in Chinese. Returns a copy of the same length with `_` for every character that is not a delimiter, a letter
/// or a digit. uriparser splits the copy, and the parts are taken from the same positions in `text`.
std::string strict_copy(std::string_view text) {
  std::string copy(text);
  for (char& c : copy) {
    if (!is_alphanumeric(c) && !contains(":/?.+-", {&c, 1})) c = '_';
  }
  const std::size_t authority = text.find("//") + 2;
  const std::string_view through_host = text.substr(0, text.find_first_of("/?", authority));
  const std::size_t at = through_host.rfind('@');
  if (at != std::string_view::npos) copy[at] = '@';

  const std::size_t open = at != std::string_view::npos ? at + 1 : authority;
  const std::size_t close = through_host.find(']', open);
  if (close == std::string_view::npos || text[open] != '[') return copy;
  copy[open] = '[';
  copy[close] = ']';
  // uriparser knows no IPv6 zone, as in [fe80::1%25eth0]. It accepts any text after the mark of a future IP version.
  if (through_host.find('%', open + 4) < close) copy.replace(open + 1, 3, "v0.");
  return copy;
}

std::string_view after(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + 1);
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  if (contains(text, " ") || printable(text) != text) return std::nullopt;
  text = text.substr(0, text.find('#'));
  const std::string copy = strict_copy(text);
  UriUriA uri{};
  if (uriParseSingleUriA(&uri, copy.c_str(), nullptr) != URI_SUCCESS) return std::nullopt;
  const std::unique_ptr<UriUriA, void (*)(UriUriA*)> owner(&uri, uriFreeUriMembersA);
  const auto part = [&](const UriTextRangeA& range) {
    if (range.first == range.afterLast) return std::string();
    return std::string(text.substr(static_cast<std::size_t>(range.first - copy.data()),
                                   static_cast<std::size_t>(range.afterLast - range.first)));
  };

  Url url{.scheme = lowercase(part(uri.scheme)),
          .login = part(uri.userInfo),
          .host = part(uri.hostText),
          .query = part(uri.query)};
  const std::string port = part(uri.portText);
  if (url.scheme.empty() || url.host.empty() || (!port.empty() && !to_number<std::uint16_t>(port))) return std::nullopt;
  if (contains(copy, "[")) url.host = "[" + url.host + "]";
  if (uri.portText.first != nullptr) url.host += ":" + port;
  for (const UriPathSegmentA* segment = uri.pathHead; segment != nullptr; segment = segment->next)
    url.path += "/" + part(segment->text);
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

void Url::add_parameter(std::string_view name, std::string_view value) {
  query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, percent_encoded(value));
}

}  // namespace oomcast
