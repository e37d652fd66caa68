#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace oomcast::http {

struct Address {
  std::string host = "127.0.0.1";  ///< Without brackets.
  std::uint16_t port = 0;          ///< Zero for any that is free.

  /// `HOST:PORT` or `[IPV6]:PORT`; `:PORT` and `PORT` are on the loopback interface.
  static std::optional<Address> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Address&, const Address&) = default;
};

struct Listener {
  Address address;  ///< With the port that it got.
  Descriptor socket;
};

/// Throws `UserError`.
Listener listen_on(Address address);

// How a server's token gets to its owner's `top` on the same machine, and to no other user's server.

/// Keeps a server's token in a private file under its owner's home, for as long as it lives.
class TokenFile {
 public:
  /// Throws `std::system_error`.
  TokenFile(const std::filesystem::path& home, const Listener& listener, const std::string& token);
  TokenFile(const TokenFile&) = delete;
  TokenFile& operator=(const TokenFile&) = delete;
  ~TokenFile();

 private:
  std::filesystem::path path_;
};

/// Whether `host` is a name or an address of this machine. It may ask a name server.
bool is_this_machine(const std::string& host);

struct LocalServer {
  /// Whoever listens on the port is this user, root or a service of systemd's with a user of its own.
  bool is_trusted = false;
  std::string token;  ///< Empty unless it is trusted, and that very socket has a `TokenFile` under the home.
};

/// What the kernel says of a port of this machine now.
LocalServer local_server_at(std::uint16_t port, const std::filesystem::path& home);

}  // namespace oomcast::http
