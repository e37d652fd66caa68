#pragma once

#include "net/http.hpp"

namespace oomcast::net {

Answer post_with_curl(const Post& post, const Cancel& cancel);
bool serve_with_microhttpd(int listener, int stop, const Handler& handler);

}  // namespace oomcast::net
