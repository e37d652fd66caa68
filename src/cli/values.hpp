// Values that flags and the config file share. `place` names the flag, or the file and line, for the `UserError`.
#pragma once

#include <string_view>

#include "core/forecast.hpp"

namespace oomcast::cli {

Bytes read_limit(std::string_view place, std::string_view text);
Seconds read_duration(std::string_view place, std::string_view text, Seconds least, Seconds most);
Seconds read_sampling_interval(std::string_view place, std::string_view text);
Engine read_engine(std::string_view place, std::string_view text);
Kind read_kind(std::string_view place, std::string_view text);

}  // namespace oomcast::cli
