#pragma once

#include <span>
#include <string>
#include <string_view>

namespace oomcast {

/// A command as one printable line that a shell would read back, with `***` in place of what look like secrets:
/// the values of options and variables named like one, credentials in URLs, and tokens with a well-known prefix.
std::string display_command(std::span<const std::string> arguments);

/// `python train.py` for `/opt/conda/bin/python /home/me/train.py`: absolute paths lose their folders, up to the first
/// Python file or else the first argument. The script's own arguments keep theirs, which often tell two jobs apart.
std::string without_folders(std::string_view command);

/// A command that is too long loses those folders first, and then its end.
std::string shortened_command(std::string_view command, std::size_t most_bytes);

/// A line of source code with the same secrets masked, where they are spelt out in it.
std::string mask_code(std::string_view line);

/// `word` as a shell would read it back.
std::string shell_quoted(const std::string& word);

}  // namespace oomcast
