#include <curl/curl.h>

#include "net/plug_in/plug_in.hpp"

extern "C" [[gnu::visibility("default")]] const oomcast::net::Network* oomcast_network() {
  static constexpr oomcast::net::Network functions{oomcast::net::post_with_curl, oomcast::net::serve_with_microhttpd};
  curl_global_init(CURL_GLOBAL_DEFAULT);
  return &functions;
}
