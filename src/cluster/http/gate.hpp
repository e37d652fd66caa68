#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/http/http.hpp"

namespace oomcast::http {

enum class Access : std::uint8_t {
  none,
  figures,
  all,  ///< Commands, findings and source too.
};

/// Decides what a request may see. The loopback interface counts for nothing, since every user of the machine has it.
///
/// A web page can make a browser send requests to any address under a name of the page's own (DNS rebinding). So the
/// Host header must be an address, or a name that is known to be ours.
struct Gate {
  std::vector<std::string> hosts;
  std::string token;      ///< From the config. Either may be empty, and then opens nothing.
  std::string own_token;  ///< Made by this server, for its owner.

  [[nodiscard]] Access access_for(const Request& request) const;
};

/// 128 random bits, in hexadecimal.
std::string new_token();

}  // namespace oomcast::http
