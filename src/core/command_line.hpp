#pragma once

#include <span>
#include <string>
#include <string_view>

namespace oomcast {

/// A command as one printable line that a shell would read back, with `***` in place of what look like secrets:
/// the values of options and variables named like one, credentials in URLs, and tokens with a well-known prefix.
std::string display_command(std::span<const std::string> arguments);

/// A line of source code with the same secrets masked, where they are spelt out in it.
std::string mask_code(std::string_view line);

/// `word` as a shell would read it back.
std::string shell_quoted(const std::string& word);

}  // namespace oomcast
