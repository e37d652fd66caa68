#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace oomcast {

/// The parts of `scheme://login@host/path?query`, spelled as they were given. The host includes the port.
struct Url {
  std::string scheme;  ///< In lower case.
  std::string login;
  std::string host;
  std::string path;
  std::string query;

  /// Empty if `text` lacks a scheme or a host, has an invalid port or IPv6 address, or has a space or a control
  /// character. Other characters need no escape where their meaning is clear. A fragment is dropped.
  static std::optional<Url> parse(std::string_view text);

  [[nodiscard]] std::string text() const;

  // The user, the password and the parameters' values have their %XX escapes decoded.
  [[nodiscard]] std::string user() const;
  [[nodiscard]] std::string password() const;
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> parameters() const;

  /// Escapes `value`, and adds it at the end of the query.
  void add_parameter(std::string_view name, std::string_view value);
};

}  // namespace oomcast
