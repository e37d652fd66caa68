#include "cli/parser.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/output.hpp"

namespace oomcast::cli {
namespace {

/// With more edits than this, almost any short name would be suggested.
constexpr std::size_t most_typos = 2;

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

/// The suggestion among the names of some flags or commands.
std::string suggestion_among(std::string_view word, const auto& known) {
  std::vector<std::string_view> names(known.size());
  std::ranges::transform(known, names.begin(), [](const auto& each) { return each.name; });
  return suggestion(word, names);
}

std::string usage_of(const Command& command, std::string_view path) {
  if (!command.subcommands.empty())
    return fmt::format("{} {} [OPTIONS]", path, contains(path, " ") ? "ACTION" : "COMMAND");
  return std::string(trim(fmt::format("{} [OPTIONS] {}", path, command.operand_usage)));
}

/// CLI11's help, with the operands in the usage line. CLI11 is not told of them, since it would take the flags in a
/// job's command for oomcast's.
class HelpFormatter final : public CLI::Formatter {
 public:
  explicit HelpFormatter(const Command& command) : command_(&command) { column_width(26); }

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return fmt::format("\nUsage: {}\n", usage_of(*command_, name));
  }

 private:
  const Command* command_;
};

void add_flag(CLI::App& app, const Flag& flag) {
  const std::string name(flag.name);
  if (flag.value.empty()) {
    app.add_flag(name)->description(std::string(flag.help))->disable_flag_override();
    return;
  }
  CLI::Option* const option = app.add_option(name)->description(std::string(flag.help));
  option->type_name(std::string(flag.value))->option_text(std::string(flag.value));
  if (flag.may_repeat) option->take_all();
  if (flag.may_be_bare) option->expected(0, 1)->default_str("-");
}

/// Declares `command` to CLI11. A subcommand is declared in full only once it is named, to keep start-up short.
void declare(CLI::App& app, const Command& command) {
  app.formatter(std::make_shared<HelpFormatter>(command));
  // CLI11's own error for an unknown word would quote all the other words, which may hold secrets.
  app.allow_extras();
  // The first unknown word ends the flags: it is a wrong subcommand, or it begins the job's own command.
  app.prefix_command(!command.subcommands.empty() || command.operands == Operands::command_line);
  app.require_subcommand(0, 1);
  for (const Flag& flag : command.flags) add_flag(app, flag);
  for (const Command& each : command.subcommands) {
    CLI::App* const sub = app.add_subcommand(std::string(each.name), std::string(each.summary));
    sub->group(app.get_parent() == nullptr ? "Commands" : "Actions");
    sub->preparse_callback([sub, &each](std::size_t /*words_left*/) { declare(*sub, each); });
  }
}

/// The program, or one of the commands that the command line names.
struct NamedCommand {
  const CLI::App* app;
  const Command* command;
  std::string path;  ///< Such as `oomcast model train`.

  [[nodiscard]] UserError usage_error(std::string_view cause) const {
    const std::string place = app->get_parent() == nullptr ? "" : path.substr(path.find(' ') + 1) + ": ";
    return UserError(fmt::format("{}{}; see `{} --help`", place, cause, path));
  }
};

/// The program, and then each command that CLI11 has found.
std::vector<NamedCommand> named_commands(const CLI::App& app, const Command& program) {
  std::vector<NamedCommand> named{{&app, &program, std::string(program.name)}};
  while (!named.back().app->get_subcommands().empty()) {
    const NamedCommand parent = named.back();
    const CLI::App* const sub = parent.app->get_subcommands().front();
    const auto command = std::ranges::find(parent.command->subcommands, sub->get_name(), &Command::name);
    named.push_back({sub, &*command, parent.path + " " + sub->get_name()});
  }
  return named;
}

bool is_option(std::string_view word) { return word.size() > 1 && word.starts_with('-'); }

/// The value of `--name=value` may be a secret.
std::string_view without_value(std::string_view option) { return option.substr(0, option.find('=')); }

/// Throws `UserError` unless the word after `group` is one of its subcommands.
void require_subcommand(const NamedCommand& group) {
  const std::span<const Command> known = group.command->subcommands;
  const bool is_program = group.app->get_parent() == nullptr;
  const std::string_view noun = is_program ? "command" : "action";
  if (const auto words = group.app->remaining(); !words.empty()) {
    const std::string& word = words.front();
    if (!is_option(word))
      throw group.usage_error(fmt::format("unknown {} {}{}", noun, excerpt(word), suggestion_among(word, known)));
    throw group.usage_error(
        fmt::format("{} comes before the {}; options go after it", excerpt(without_value(word)), noun));
  }
  if (!group.app->get_subcommands().empty()) return;
  throw group.usage_error(is_program ? "no command given; try `oomcast run -- python train.py`"
                                     : fmt::format("no action given, such as {}", known.front().name));
}

/// `tail` is the first `--` of the command line and the words after it.
std::vector<std::string> operands_of(const NamedCommand& named, std::span<const std::string> tail) {
  const Command& command = *named.command;
  std::vector<std::string> operands = named.app->remaining();
  const bool is_job = command.operands == Operands::command_line;
  // After the first word of a job's command, the flags and any `--` belong to the job.
  for (const std::string& word : std::span(operands).first(is_job && !operands.empty() ? 1 : operands.size())) {
    if (!is_option(word)) continue;
    const std::string_view name = without_value(word);
    throw named.usage_error(fmt::format("unknown option {}{}", excerpt(name), suggestion_among(name, command.flags)));
  }
  if (!tail.empty() && (!is_job || operands.empty())) tail = tail.subspan(1);
  operands.insert(operands.end(), tail.begin(), tail.end());

  if (operands.empty() && (is_job || command.operands == Operands::one))
    throw named.usage_error("an argument is missing: " + usage_of(command, named.path));
  const std::size_t most = command.operands == Operands::none ? 0 : 1;
  if (command.operands < Operands::any && operands.size() > most)
    throw named.usage_error("unexpected " + excerpt(operands[most]));
  return operands;
}

}  // namespace

int run_command_line(const Command& program, std::span<const std::string> words) {
  CLI::App app(std::string(program.summary), std::string(program.name));
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", "oomcast " OOMCAST_VERSION)->description("Show the version");
  declare(app, program);

  // CLI11 would pass the words after `--` back to the parent command. It takes the other words last first.
  const auto separator = std::ranges::find(words, "--");
  std::vector<std::string> reversed(std::make_reverse_iterator(separator), words.rend());
  if (!reversed.empty() && reversed.back() == "help") reversed.back() = "--help";
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    // The examples are not CLI11's footer, whose lines some versions break and join.
    const std::string_view examples = named_commands(app, program).back().command->examples;
    print(fmt::format("{}\n\nExamples:\n{}", trim(app.help()), examples));
    return exit_code::done;
  } catch (const CLI::CallForVersion& version) {
    print(fmt::format("{}\n", version.what()));
    return exit_code::done;
  } catch (const CLI::ParseError& error) {
    throw named_commands(app, program).back().usage_error(printable(error.what()));
  }

  const auto named = named_commands(app, program);
  for (const NamedCommand& each : named) {
    if (!each.command->subcommands.empty()) require_subcommand(each);
  }
  const NamedCommand& chosen = named.back();
  Arguments arguments{.operands = operands_of(chosen, {separator, words.end()})};
  for (const Flag& flag : chosen.command->flags) {
    const auto& values = chosen.app->get_option(std::string(flag.name))->results();
    if (!values.empty()) arguments.flags[flag.name] = values;
  }
  return chosen.command->run(arguments);
}

std::string suggestion(std::string_view word, std::span<const std::string_view> known) {
  const auto nearest =
      std::ranges::min_element(known, {}, [&](std::string_view name) { return edit_distance(word, name); });
  if (nearest == known.end() || edit_distance(word, *nearest) > most_typos) return {};
  return fmt::format(" (did you mean {}?)", *nearest);
}

}  // namespace oomcast::cli
