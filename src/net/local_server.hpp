// How a server's token gets to its owner's `top` on the same machine, and to no other user's server.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "net/listener.hpp"

namespace oomcast::net {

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

}  // namespace oomcast::net
