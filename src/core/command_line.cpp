#include "core/command_line.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace oomcast {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view mask = "***";

/// A name is secret if it has one of these in it, once it has a dash before, between and after its words.
/// `--hf-token` and `apiKey` are; `--max-tokens` and `--tokenizer` are not.
constexpr std::array secret_marks{"password"sv,       "passwd"sv,  "passphrase"sv, "secret"sv,    "credential"sv,
                                  "webhook"sv,        "token-"sv,  "key-"sv,       "api-keys-"sv, "auth-"sv,
                                  "authorization-"sv, "cookie-"sv, "signature-"sv, "-sig-"sv,     "-pass-"sv,
                                  "-pwd-"sv,          "-notify-"sv};
constexpr std::array token_prefixes{"hf_"sv,    "sk-"sv,   "ghp_"sv,  "github_pat_"sv,
                                    "glpat-"sv, "xoxb-"sv, "xoxp-"sv, "AKIA"sv};
/// What follows these in a URL is the key to a chat.
constexpr std::array hook_marks{"hooks.slack.com/"sv, "/bot/v2/hook/"sv, "/api/webhooks/"sv};
constexpr std::size_t shortest_token = 20;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

bool is_secret_name(std::string_view name) {
  std::string dashed = "-" + lowercase(name) + "-";
  std::ranges::replace_if(dashed, [](char c) { return c == '_' || c == '.'; }, '-');
  return std::ranges::any_of(secret_marks,
                             [&](std::string_view mark) { return dashed.find(mark) != std::string::npos; });
}

/// Where the credentials end in what follows a URL's scheme: at an `@` in the host part or, since a password may hold a
/// slash, at a later one if the host part has a colon that no port number follows.
std::size_t end_of_credentials(std::string_view url) {
  url = url.substr(0, url.find_first_of(" \t\n"));
  const std::string_view host = url.substr(0, url.find('/', 3));
  const std::size_t colon = host.rfind(':');
  return (colon > 0 && !to_number<int>(host.substr(colon + 1)) ? url : host).rfind('@');
}

bool is_known_token(std::string_view word) {
  // Keys have capitals and no dot, which `hf_datasets_preprocessing.py` has the other way round.
  return word.size() >= shortest_token && word.find('.') == std::string_view::npos && lowercase(word) != word &&
         std::ranges::any_of(token_prefixes, [&](std::string_view prefix) { return word.starts_with(prefix); });
}

bool is_quote(char c) { return c == '"' || c == '\''; }

/// The one quote, or the three, that `text` begins with.
std::string_view opening_quote(std::string_view text) {
  if (text.empty() || !is_quote(text.front())) return {};
  return text.substr(0, text.starts_with(std::string(3, text.front())) ? 3 : 1);
}

/// How much of `text` comes before the closing `quote`, or all of it.
std::size_t quoted_length(std::string_view text, std::string_view quote) {
  std::size_t length = 0;
  while (length < text.size() && !text.substr(length).starts_with(quote)) length += text[length] == '\\' ? 2U : 1U;
  return std::min(length, text.size());
}

/// Moves the value that opens `text` to `out` as the mask. Quotes around it stay.
void mask_value(std::string_view& text, std::string& out) {
  const std::string_view quote = opening_quote(text);
  out += quote;
  text.remove_prefix(quote.size());
  for (const std::string_view scheme : {"Bearer "sv, "Basic "sv, "Token "sv}) {
    if (text.starts_with(scheme)) text.remove_prefix(scheme.size());
  }
  text.remove_prefix(quote.empty() ? std::min(text.size(), text.find_first_of(" \t\n\"'&;"))
                                   : quoted_length(text, quote));
  out += mask;
}

/// How much of `text`, which follows a secret name, comes before the value: `=`, `: `, `": ` or, after an option, a
/// space.
std::size_t separator_length(std::string_view text, bool after_option) {
  const std::size_t sign = text.starts_with('"') || text.starts_with('\'') ? 1 : 0;
  const bool assigns = sign < text.size() && (text[sign] == '=' || text[sign] == ':');
  const std::size_t value = text.find_first_not_of(' ', assigns ? sign + 1 : 0);
  if (value == std::string_view::npos) return 0;
  return assigns || (after_option && !text.substr(value).starts_with("--")) ? value : 0;
}

/// The same in code, where only a value in quotes is a secret: ` = `, `: str | None = b`, `"] = (`, or what comes
/// before a default, `", ` and `") or `.
std::size_t code_separator_length(std::string_view text) {
  const std::size_t start = text.starts_with('"') || text.starts_with('\'') ? 1 : 0;
  const std::size_t value = text.find_first_of("\"'", start);
  if (value == std::string_view::npos) return 0;
  const std::string_view between = text.substr(start, value - start);
  const auto is_filler = [&](char c) { return is_letter(c) || contains(start > 0 ? " =:|[](,)" : " =:|[](", {&c, 1}); };
  const bool assigns = between.find_first_of("=:,") != std::string_view::npos || contains(between, " or ");
  // What is passed to a function, or looked up, is not the value.
  const bool is_argument = between.size() > 1 && is_letter(between[between.size() - 2]) &&
                           contains("([", between.substr(between.size() - 1));
  return assigns && !is_argument && std::ranges::all_of(between, is_filler) ? value : 0;
}

/// Masks secrets anywhere in a line of code, or in one argument, which may be a whole shell command or a piece of JSON.
std::string mask_within(std::string_view text, bool is_code = false) {
  std::string out;
  while (!text.empty()) {
    if (text.starts_with("://")) {
      const std::size_t at = end_of_credentials(text);
      out += at == std::string_view::npos ? "://" : "://***";
      text.remove_prefix(at == std::string_view::npos ? 3 : at);
      continue;
    }
    if (std::ranges::any_of(hook_marks, [&](std::string_view mark) { return out.ends_with(mark); })) {
      mask_value(text, out);
      continue;
    }
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
    const std::string_view word = text.substr(0, std::max<std::size_t>(length, 1));
    text.remove_prefix(word.size());
    out += is_known_token(word) ? mask : word;
    if (!is_secret_name(word)) continue;
    if (const std::size_t separator =
            is_code ? code_separator_length(text) : separator_length(text, word.starts_with('-'))) {
      out += text.substr(0, separator);
      text.remove_prefix(separator);
      mask_value(text, out);
    }
  }
  return out;
}

/// A string or a comment may hold a command, a URL or a setting, in which a secret needs no quotes.
std::string mask_strings_and_comment(std::string_view line) {
  std::string out;
  while (!line.empty() && !line.starts_with('#')) {
    const std::string_view quote = opening_quote(line);
    out += quote.empty() ? line.substr(0, 1) : quote;
    line.remove_prefix(std::max<std::size_t>(quote.size(), 1));
    if (quote.empty()) continue;
    const std::size_t length = quoted_length(line, quote);
    out += mask_within(line.substr(0, length)).append(line.substr(length, quote.size()));
    line.remove_prefix(std::min(line.size(), length + quote.size()));
  }
  return out + mask_within(line);
}

std::string mask_argument(std::string_view previous, std::string_view argument) {
  const auto names_secret = [](std::string_view name) {
    return std::ranges::all_of(name, is_name_character) && is_secret_name(name);
  };
  if (previous.starts_with('-') && names_secret(previous) && !argument.starts_with("--")) return std::string(mask);
  // As a whole argument, `name=value` has all the rest for its value, spaces and all.
  const std::size_t equals = argument.find('=');
  if (equals != std::string_view::npos && names_secret(argument.substr(0, equals))) {
    return std::string(argument.substr(0, equals + 1)).append(mask);
  }
  return mask_within(argument);
}

std::string single_quoted(std::string_view word) { return "'" + replaced(word, "'", "'\\''") + "'"; }

std::string quoted_for_display(const std::string& word) {
  const bool is_plain = !word.empty() && word.find_first_of(" \"'\\$`&|;<>(){}[]#!?") == std::string::npos;
  return is_plain ? word : single_quoted(word);
}

/// The arguments of what `display_command` wrote, with their quotes still on.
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

/// `b` for `/a/b`, and `--out=b` for `--out=/a/b`. What is quoted may be code, and a list has more than one path.
std::string without_folder(std::string_view argument) {
  const std::size_t start = argument.find('/');
  const bool is_path = start != std::string_view::npos && (start == 0 || argument[start - 1] == '=');
  if (!is_path || argument.ends_with('/') || argument.find_first_of("':,") != std::string_view::npos)
    return std::string(argument);
  return std::string(argument.substr(0, start)).append(base_name(argument));
}

}  // namespace

std::string mask_code(std::string_view line) { return mask_within(mask_strings_and_comment(line), true); }

std::string shell_quoted(const std::string& word) {
  // zsh refuses a pattern that matches no file, and takes `=name` for the path of a program.
  return word.find('*') != std::string::npos || word.starts_with('=') ? single_quoted(word) : quoted_for_display(word);
}

std::string display_command(std::span<const std::string> arguments) {
  std::string line;
  std::string_view previous;
  for (const std::string& argument : arguments) {
    std::string masked = mask_argument(previous, argument);
    std::ranges::replace(masked, '\n', ' ');
    line += (line.empty() ? "" : " ") + quoted_for_display(printable(masked));
    previous = argument;
  }
  return line;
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
