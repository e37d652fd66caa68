#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "net/http.hpp"

namespace oomcast::net {

enum class Access : std::uint8_t {
  none,
  figures,
  all,  ///< Command lines and stacks too.
};

/// Decides what a request may see. No I/O.
///
/// A web page can make a browser send requests to any address under a name of the page's own (DNS rebinding). So the
/// Host header must be an address, or a name that is known to be ours.
struct Gate {
  std::vector<std::string> hosts;
  std::string token;

  [[nodiscard]] Access access_for(const Request& request) const;
};

}  // namespace oomcast::net
