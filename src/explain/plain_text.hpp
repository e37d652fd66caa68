// A log's lines, as a person at a terminal would have read them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace oomcast::explain {

/// `line` in UTF-8, without colours and other terminal codes, and with a space for each run of control characters. The
/// result is `line` itself or lies in `room`.
std::string_view plain_text(std::string_view line, std::string& room);

/// Whether the line holds several, with `\n` written out between them, as a JSON log or Python's repr does.
bool is_folded(std::string_view line);
std::vector<std::string> unfolded(std::string_view line);

}  // namespace oomcast::explain
