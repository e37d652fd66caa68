#pragma once

#include "cluster/http/http.hpp"

namespace oomcast::http {

Answer post_with_curl(const Post& post, const Cancel& cancel);
bool serve_with_microhttpd(int listener, int stop, const Handler& handler);

}  // namespace oomcast::http
