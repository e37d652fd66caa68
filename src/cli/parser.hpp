// Commands and their flags as plain data. Only parser.cpp includes CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast::cli {

namespace exit_code {
inline constexpr int done = 0;
inline constexpr int failed = 1;
inline constexpr int bad_input = 2;
inline constexpr int leak = 3;
}  // namespace exit_code

struct Flag {
  std::string_view name;
  std::string_view value;  ///< What the help calls its value; empty for a switch.
  std::string_view help;
  bool may_repeat = false;
  bool may_be_bare = false;  ///< The value may be left out, and is then `-`.
};

struct Arguments {
  std::map<std::string_view, std::vector<std::string>> flags;
  std::vector<std::string> operands;

  [[nodiscard]] bool has(const Flag& flag) const { return flags.contains(flag.name); }

  [[nodiscard]] std::vector<std::string> values(const Flag& flag) const {
    return has(flag) ? flags.at(flag.name) : std::vector<std::string>();
  }

  [[nodiscard]] std::optional<std::string> value(const Flag& flag) const {
    return has(flag) ? std::optional(flags.at(flag.name).back()) : std::nullopt;
  }
};

/// How many words that are not flags a command takes. A `command_line` is a job's command, with its own flags.
enum class Operands : std::uint8_t { none, optional, one, any, command_line };

struct Command {
  std::string_view name;
  std::string_view summary;
  Operands operands = Operands::none;
  std::string_view operand_usage;
  std::vector<Flag> flags;
  std::string_view examples;
  int (*run)(const Arguments&) = nullptr;
  std::span<const Command> subcommands;  ///< If there are any, the command has no flags and no `run` of its own.
};

// These are defined in commands/, and listed in main.cpp.
Command run_command();
Command watch_command();
Command agent_command();
Command analyze_command();
Command explain_command();
Command status_command();
Command runs_command();
Command report_command();
Command compare_command();
Command top_command();
Command model_command();
Command alert_command();
Command config_command();
Command doctor_command();

/// Runs the subcommand of `program` that `words` name, or prints help or the version. Throws `UserError` for bad usage.
int run_command_line(const Command& program, std::span<const std::string> words);

/// ` (did you mean NAME?)` if `word` is a typo or two away from one of `known`. Otherwise an empty string.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

}  // namespace oomcast::cli
