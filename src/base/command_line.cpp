#include "base/command_line.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/text.hpp"

namespace oomcast {
namespace {

std::string single_quoted(std::string_view word) { return "'" + replaced(word, "'", "'\\''") + "'"; }

std::string quoted_for_display(const std::string& word) {
  const bool is_plain = !word.empty() && word.find_first_of(" \"'\\$`&|;<>(){}[]#!?") == std::string::npos;
  return is_plain ? word : single_quoted(word);
}

/// Splits a line from `display_command` into its arguments, and keeps their quotes.
std::vector<std::string_view> arguments_of(std::string_view command) {
  std::vector<std::string_view> arguments;
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t at = 0; at < command.size(); ++at) {
    if (command[at] == '\'') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && command[at] == '\\') {
      ++at;
    } else if (!is_quoted && command[at] == ' ') {
      arguments.push_back(command.substr(start, at - start));
      start = at + 1;
    }
  }
  arguments.push_back(command.substr(start));
  return arguments;
}

/// Turns `/a/b` into `b`, and `--out=/a/b` into `--out=b`. Quoted text and lists of paths are left alone.
std::string without_folder(std::string_view argument) {
  const std::size_t start = argument.find('/');
  const bool is_path = start != std::string_view::npos && (start == 0 || argument[start - 1] == '=');
  if (!is_path || argument.ends_with('/') || argument.find_first_of("':,") != std::string_view::npos)
    return std::string(argument);
  return std::string(argument.substr(0, start)).append(base_name(argument));
}

}  // namespace

std::string shell_quoted(const std::string& word) {
  // zsh rejects a pattern that matches no file, and expands `=name` to the path of a program.
  return word.find('*') != std::string::npos || word.starts_with('=') ? single_quoted(word) : quoted_for_display(word);
}

std::string display_command(std::span<const std::string> arguments, const Masker& masker) {
  std::string line;
  for (std::string& argument : masker.arguments(arguments)) {
    std::ranges::replace(argument, '\n', ' ');
    line += (line.empty() ? "" : " ") + quoted_for_display(printable(argument));
  }
  return line;
}

std::vector<std::string> arguments_in(std::string_view command) {
  std::vector<std::string> arguments;
  for (const std::string_view word : arguments_of(command)) {
    const bool is_quoted = word.size() >= 2 && word.starts_with('\'') && word.ends_with('\'');
    arguments.push_back(is_quoted ? replaced(word.substr(1, word.size() - 2), "'\\''", "'") : std::string(word));
  }
  return arguments;
}

std::string masked_command(const std::string& command, const Masker& masker) {
  const std::vector<std::string> arguments = arguments_in(command);
  return masker.arguments(arguments) == arguments ? command : display_command(arguments, masker);
}

std::string without_folders(std::string_view command) {
  const std::vector<std::string_view> arguments = arguments_of(command);
  const auto python_file = std::ranges::find_if(arguments, [](std::string_view word) { return word.ends_with(".py"); });
  const std::size_t script =
      python_file == arguments.end() ? 1 : static_cast<std::size_t>(python_file - arguments.begin());
  std::string line;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (index > 0) line += ' ';
    line += index <= script ? without_folder(arguments[index]) : std::string(arguments[index]);
  }
  return line;
}

std::string shortened_command(std::string_view command, std::size_t most_bytes) {
  return command.size() <= most_bytes ? std::string(command) : shortened(without_folders(command), most_bytes);
}

}  // namespace oomcast
