#pragma once

#include <string>

#include "store/json_file.hpp"

namespace oomcast::courier {

using store::Json;

inline std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace oomcast::courier
