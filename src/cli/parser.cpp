#include "cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"
#include "cli/spelling.hpp"

namespace oomcast::cli {
namespace {

std::string main_help(std::span<const Command> commands) {
  std::string text =
      "oomcast warns before a training job runs out of GPU or host memory.\n\nUsage: oomcast COMMAND "
      "[OPTIONS]\n\nCommands:\n";
  for (const Command& command : commands) text += fmt::format("  {:<9}{}\n", command.name, command.summary);
  return text + R"(
Options:
  -h, --help   Show this, or a command's options: oomcast run --help
  --version    Show the version

Examples:
  oomcast run -- python train.py
  oomcast watch 12345
  oomcast analyze gpu.csv
  oomcast report
)";
}

std::string usage_of(const Command& command) {
  return std::string(trim(fmt::format("oomcast {} [OPTIONS] {}", command.name, command.operand_usage)));
}

std::string help_of(const Command& command) {
  std::string text = fmt::format("{}.\n\nUsage: {}\n\nOptions:\n", command.summary, usage_of(command));
  for (const Flag& flag : command.flags)
    text += fmt::format("  {:<22}{}\n", fmt::format("{} {}", flag.name, flag.value), flag.help);
  return text + fmt::format("  {:<22}Show this\n\nExamples:\n{}", "-h, --help", command.examples);
}

UserError usage_error(const Command& command, std::string_view cause) {
  return UserError(fmt::format("{0}: {1}; see `oomcast {0} --help`", command.name, cause));
}

/// The words for CLI11, which takes them last first. A flag that is left bare gets its value.
std::vector<std::string> words_to_parse(const Command& command, std::span<const std::string> words) {
  std::vector<std::string> reversed;
  for (const std::string& word : words | std::views::reverse) {
    const auto flag = std::ranges::find(command.flags, word, &Flag::name);
    const bool has_value = !reversed.empty() && (reversed.back() == "-" || !reversed.back().starts_with('-'));
    if (flag != command.flags.end() && flag->may_be_bare && !has_value) reversed.emplace_back("-");
    reversed.push_back(word);
  }
  return reversed;
}

/// Reads the flags, and leaves the other words as operands. Empty if help was asked for.
std::optional<Arguments> read_flags(const Command& command, std::span<const std::string> words) {
  CLI::App parser;
  parser.allow_extras();
  parser.prefix_command(command.operands == Operands::command_line);
  for (const Flag& flag : command.flags) {
    const std::string name(flag.name);
    if (flag.value.empty()) {
      parser.add_flag(name)->disable_flag_override();
    } else {
      parser.add_option(name)
          ->type_name(std::string(flag.value))
          ->multi_option_policy(flag.may_repeat ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::Throw);
    }
  }
  try {
    parser.parse(words_to_parse(command, words));
  } catch (const CLI::CallForHelp&) {
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw usage_error(command, printable(error.what()));
  }
  Arguments arguments{.operands = parser.remaining()};
  for (const Flag& flag : command.flags) {
    const auto& values = parser.get_option(std::string(flag.name))->results();
    if (!values.empty()) arguments.flags[flag.name] = values;
  }
  return arguments;
}

void refuse_unknown_flags(const Command& command, std::span<const std::string> operands) {
  // After the first word of a job's command, the flags are the job's.
  if (command.operands == Operands::command_line) operands = operands.first(std::min<std::size_t>(operands.size(), 1));
  for (const std::string& word : operands) {
    if (word.size() < 2 || !word.starts_with('-')) continue;
    std::vector<std::string_view> known(command.flags.size());
    std::ranges::transform(command.flags, known.begin(), &Flag::name);
    const std::string name = word.substr(0, word.find('='));
    throw usage_error(command, fmt::format("unknown option {}{}", excerpt(name), suggestion(name, known)));
  }
}

int execute(const Command& command, std::span<const std::string> words) {
  const auto separator = std::ranges::find(words, "--");
  auto arguments = read_flags(command, {words.begin(), separator});
  if (!arguments) {
    print(help_of(command));
    return exit_code::done;
  }
  auto& operands = arguments->operands;
  refuse_unknown_flags(command, operands);
  // A `--` within the job's own command belongs to the job.
  const bool keep_separator =
      separator == words.end() || (command.operands == Operands::command_line && !operands.empty());
  operands.insert(operands.end(), keep_separator ? separator : separator + 1, words.end());

  const bool needs_one = command.operands == Operands::one || command.operands == Operands::command_line;
  if (needs_one && operands.empty()) throw usage_error(command, "something is missing: " + usage_of(command));
  const std::size_t most = command.operands == Operands::none ? 0 : 1;
  if (command.operands < Operands::any && operands.size() > most) {
    throw usage_error(command, fmt::format("unexpected {}", excerpt(operands[most])));
  }
  return command.run(*arguments);
}

int run_action(const Command& group, std::span<const std::string> words) {
  const auto actions = group.actions();
  std::vector<std::string_view> known;
  std::string help = fmt::format("{}.\n\nUsage: oomcast {} ACTION [OPTIONS]\n\nActions:\n", group.summary, group.name);
  for (const Command& action : actions) {
    known.push_back(action.name.substr(group.name.size() + 1));
    if (!words.empty() && words.front() == known.back()) return execute(action, words.subspan(1));
    help += fmt::format("  {:<10}{}\n", known.back(), action.summary);
  }
  if (words.empty()) throw usage_error(group, fmt::format("no action given, such as {}", known.front()));
  if (words.front() != "--help" && words.front() != "-h") {
    throw usage_error(group,
                      fmt::format("unknown action {}{}", excerpt(words.front()), suggestion(words.front(), known)));
  }
  print(fmt::format("{}\nExamples:\n{}", help, group.examples));
  return exit_code::done;
}

}  // namespace

int dispatch(std::span<const Command> commands, std::span<const std::string> arguments) {
  if (arguments.empty())
    throw UserError("no command given; try `oomcast run -- python train.py`, or see `oomcast --help`");
  const std::string& first = arguments.front();
  if (first == "--version" || first == "--help" || first == "-h" || first == "help") {
    print(first == "--version" ? "oomcast " OOMCAST_VERSION "\n" : main_help(commands));
    return exit_code::done;
  }
  const auto command = std::ranges::find(commands, first, &Command::name);
  if (command != commands.end())
    return (command->actions != nullptr ? run_action : execute)(*command, arguments.subspan(1));

  if (first.starts_with('-')) {
    throw UserError(fmt::format("{} comes before a command; options go after it, see `oomcast --help`",
                                excerpt(first.substr(0, first.find('=')))));
  }
  std::vector<std::string_view> known(commands.size());
  std::ranges::transform(commands, known.begin(), &Command::name);
  throw UserError(fmt::format("unknown command {}{}; see `oomcast --help`", excerpt(first), suggestion(first, known)));
}

}  // namespace oomcast::cli
