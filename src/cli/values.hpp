// Values that flags and the config file share. `place` names the flag, or the file and line, for the `UserError`.
#pragma once

#include <string>
#include <string_view>

#include "run/settings.hpp"

namespace oomcast::cli {

Bytes read_limit(std::string_view place, std::string_view text);
Seconds read_duration(std::string_view place, std::string_view text, Seconds least, Seconds most);
Seconds read_sampling_interval(std::string_view place, std::string_view text);
forecast::EngineChoice read_engine(std::string_view place, std::string_view text);
training::Learning read_learning(std::string_view place, std::string_view text);
Language read_language(std::string_view place, std::string_view text);
std::string read_job_name(std::string_view place, std::string_view text);
std::size_t read_count(std::string_view place, std::string_view text, std::size_t least, std::size_t most);
Kind read_kind(std::string_view place, std::string_view text);

/// Reads `signal:NAME` or `exec:PROGRAM`. A program that cannot be run is refused now, not hours later when it is
/// needed. `place` names the flag, or the file and line, for the `UserError`.
run::RescueAction read_action(std::string_view place, std::string_view text);

}  // namespace oomcast::cli
