// Just enough of URLs to choose a service and to find the secrets. libcurl, which knows the rest, is loaded only by the
// courier.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace oomcast {

/// `scheme://login@host/path?query`. The host includes the port.
struct Url {
  std::string scheme;
  std::string login;
  std::string host;
  std::string path;
  std::string query;

  /// Empty unless `text` has a scheme and a host, and neither a space nor a control character.
  static std::optional<Url> parse(std::string_view text);

  [[nodiscard]] std::string text() const;

  /// These three are decoded.
  [[nodiscard]] std::string user() const;
  [[nodiscard]] std::string password() const;
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> parameters() const;
};

}  // namespace oomcast
