// Regular expressions, by RE2: the time that they take is linear in the text, whatever a user's pattern or a log holds.
// Case is ignored, and text is bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::explain {

/// Why `pattern` cannot be used, if so.
std::optional<std::string> flaw_in_pattern(const std::string& pattern);

/// What the group named `group` holds at each match in `text`.
std::vector<std::string_view> captures(const std::string& pattern, const std::string& group, std::string_view text);

/// Where `pattern` first matches in `text`, or 0.
std::size_t place_of_match(const std::string& pattern, std::string_view text);

}  // namespace oomcast::explain
