#pragma once

#include <span>
#include <string>
#include <string_view>

namespace oomcast {

/// A command as one printable line that a shell would read back, with `***` in place of what look like secrets:
/// the values of options and variables named like one, credentials in URLs, and tokens with a well-known prefix.
std::string display_command(std::span<const std::string> arguments);

/// `python train.py` for `/opt/conda/bin/python /home/me/train.py`.
std::string without_folders(std::string_view command);

/// A command that is too long loses its folders first, and then its end, so that the script is still named.
std::string shortened_command(std::string_view command, std::size_t most_bytes);

/// A line of source code with the same secrets masked, where they are spelt out in it.
std::string mask_code(std::string_view line);

/// `word` as a shell would read it back.
std::string shell_quoted(const std::string& word);

}  // namespace oomcast
