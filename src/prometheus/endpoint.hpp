#pragma once

#include <functional>
#include <string>

#include "net/http.hpp"

namespace oomcast::prometheus {

struct Endpoint {
  std::string url;  ///< May hold a login, so it is never shown.
  std::string token;
  std::string ca_file;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

/// `net::network().post`, or a test's stand-in.
using Transport = std::function<net::Answer(const net::Post&, const net::Cancel&)>;

/// With the endpoint's credentials.
net::Post post_to(const Endpoint& endpoint, std::string body, Seconds timeout);

/// In a few printable words, for an answer that is not a success.
std::string problem_in(const net::Answer& answer);

}  // namespace oomcast::prometheus
