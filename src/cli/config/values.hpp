// Parses the values of flags and of config keys. Each function throws `UserError` for a bad value, and `place` names
// the flag, or the file and line, in that error.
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
http::Address read_address(std::string_view place, std::string_view text);

/// The error never quotes the URL, which may hold a password.
std::string read_server_url(std::string_view place, std::string_view text);

/// Reads `signal:NAME` or `exec:PROGRAM`. A program that cannot be run is refused at once, and not hours later when it
/// is needed.
run::RescueAction read_action(std::string_view place, std::string_view text);

}  // namespace oomcast::cli
