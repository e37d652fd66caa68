// Where oomcast's HTTP server listens, and who may see what.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "cluster/http/http.hpp"

namespace oomcast::http {

struct Address {
  std::string host = "127.0.0.1";  ///< Without brackets.
  std::uint16_t port = 0;          ///< Zero means any free port.

  /// `HOST:PORT` or `[IPV6]:PORT`; `:PORT` and `PORT` are on the loopback interface.
  static std::optional<Address> parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Address&, const Address&) = default;
};

struct Listener {
  Address address;  ///< With the actual port.
  Descriptor socket;
};

/// Throws `UserError`.
Listener listen_on(Address address);

/// Keeps a server's token in a private file under its owner's home while this object lives. The owner's `top` reads it.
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
  /// The port belongs to this user, to root, or to a systemd service with a dynamic user. Only then is a token sent.
  bool is_trusted = false;
  std::string token;  ///< Empty unless the server is trusted and its socket has a `TokenFile` under the home.
};

/// Asks the kernel who listens on a port of this machine.
LocalServer local_server_at(std::uint16_t port, const std::filesystem::path& home);

enum class Access : std::uint8_t {
  none,
  figures,
  all,  ///< Commands, findings and source too.
};

/// Decides what a request may see. The loopback interface gives no rights, since every user of the machine has it.
///
/// A web page can make a browser send requests to any address under the page's own host name (DNS rebinding). So the
/// Host header must be an address, or a name that is known to be ours.
struct AccessPolicy {
  std::vector<std::string> hosts;
  std::string token;      ///< From the config. An empty token gives no access.
  std::string own_token;  ///< Made by this server, for its owner.

  [[nodiscard]] Access access_for(const ServerRequest& request) const;
};

/// 128 random bits, in hexadecimal.
std::string new_token();

}  // namespace oomcast::http
