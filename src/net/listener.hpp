#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/descriptor.hpp"

namespace oomcast::net {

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

}  // namespace oomcast::net
