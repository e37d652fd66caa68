#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/masker/masker.hpp"

namespace oomcast {

/// A command as one printable line that a shell would read back, with its secrets masked.
std::string display_command(std::span<const std::string> arguments, const Masker& masker = Masker::of_this_process());

/// The arguments in such a line.
std::vector<std::string> arguments_in(std::string_view command);

/// Such a line from a stored file, masked again.
std::string masked_command(const std::string& command, const Masker& masker);

/// `python train.py` for `/opt/conda/bin/python /home/me/train.py`: absolute paths lose their folders, up to the first
/// Python file or else the first argument. The script's own arguments keep theirs, which often tell two jobs apart.
std::string without_folders(std::string_view command);

/// A command that is too long loses those folders first, and then its end.
std::string shortened_command(std::string_view command, std::size_t most_bytes);

/// `word` as a shell would read it back.
std::string shell_quoted(const std::string& word);

}  // namespace oomcast
