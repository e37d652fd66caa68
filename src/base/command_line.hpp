#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/masker/masker.hpp"

namespace oomcast {

/// Formats a command as one printable line in shell syntax, with its secrets masked.
std::string display_command(std::span<const std::string> arguments, const Masker& masker = Masker::of_this_process());

/// Splits a line from `display_command` back into its arguments.
std::vector<std::string> arguments_in(std::string_view command);

/// Masks a line from `display_command` again. A stored line may come from a version that knew fewer secrets.
std::string masked_command(const std::string& command, const Masker& masker);

/// Turns `/opt/conda/bin/python /home/me/train.py` into `python train.py`. Folders are removed from absolute paths up
/// to the first Python file, or else up to the first argument. The script's own arguments keep their folders, because
/// those often distinguish two jobs.
std::string without_folders(std::string_view command);

/// Shortens a command that is too long, first with `without_folders` and then by cutting its end.
std::string shortened_command(std::string_view command, std::size_t most_bytes);

/// Quotes `word` for a shell, if it needs quotes.
std::string shell_quoted(const std::string& word);

}  // namespace oomcast
