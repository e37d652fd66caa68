// HTTP in both directions. The libraries that do it load some thirty others, so they are in a plug-in that is loaded
// only when it is needed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace oomcast::http {

struct ClientRequest {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
  std::string ca_file;
  Seconds timeout{};
  std::size_t longest_response = 0;
  bool is_get = false;     ///< Send a GET, with no body.
  bool is_direct = false;  ///< Ignore the proxy variables.
};

struct ClientResponse {
  long status = 0;  ///< Zero unless the exchange was completed.
  std::string body;
  std::string problem;  ///< Why the exchange was not completed. It holds no secret.
  bool is_too_long = false;
};

/// Called several times a second. Returns true to cancel the exchange.
using Cancel = std::function<bool()>;

/// A GET or a HEAD. The server refuses every other method.
struct ServerRequest {
  std::string path;
  std::map<std::string, std::string> headers;  ///< By their names in lower case. Repeats are joined with commas.
  std::string token;                           ///< The query's `token` parameter.
};

struct Page {
  unsigned status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::shared_ptr<const std::string> body;  ///< Shared, so that many slow readers cost no more than one.
};

using Handler = std::function<Page(const ServerRequest&)>;

/// The plug-in's functions. They throw only if memory runs out.
struct Network {
  /// Follows no redirect, verifies certificates and obeys the proxy variables.
  ClientResponse (*post)(const ClientRequest&, const Cancel&);

  /// Serves on `listener` until `stop` is readable. Returns false if the server cannot start.
  bool (*serve)(int listener, int stop, const Handler&);
};

/// Throws `std::runtime_error` if the plug-in cannot be loaded.
const Network& network();

// These are defined inside the plug-in. Call them only through `network`.
ClientResponse post_with_curl(const ClientRequest& post, const Cancel& cancel);
bool serve_with_microhttpd(int listener, int stop, const Handler& handler);

}  // namespace oomcast::http
