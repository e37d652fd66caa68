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

struct Post {
  std::string url;
  std::vector<std::string> headers;
  std::string body;
  std::string ca_file;
  Seconds timeout{};
  std::size_t longest_answer = 0;
  bool is_get = false;     ///< Then no body is sent.
  bool is_direct = false;  ///< Whatever the proxy variables say.
};

struct Answer {
  long status = 0;  ///< Zero unless the exchange was completed.
  std::string body;
  std::string problem;  ///< Why it was not. It holds no secret.
  bool is_too_long = false;
};

/// Is asked several times a second whether to give up.
using Cancel = std::function<bool()>;

/// A GET or a HEAD. The server refuses all else.
struct Request {
  std::string path;
  std::map<std::string, std::string> headers;  ///< By their names in lower case. Repeats are joined with commas.
  std::string token;                           ///< The query's `token` parameter.
};

struct Page {
  unsigned status = 200;
  std::string type = "text/plain; charset=utf-8";
  std::shared_ptr<const std::string> body;  ///< Shared, so that many slow readers cost no more than one.
};

using Handler = std::function<Page(const Request&)>;

/// What the plug-in does. Neither function throws, but for lack of memory.
struct Network {
  /// Follows no redirect, verifies certificates and heeds the proxy variables.
  Answer (*post)(const Post&, const Cancel&);

  /// Answers on `listener` until `stop` can be read. Returns false if it cannot begin.
  bool (*serve)(int listener, int stop, const Handler&);
};

/// Throws `std::runtime_error` if the plug-in cannot be loaded.
const Network& network();

}  // namespace oomcast::http
