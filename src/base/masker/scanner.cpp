#include "base/masker/scanner.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "base/masker/tables.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace oomcast::masking {
namespace {

// Finding where a quoted string or a bare value ends, in text of an unknown language.

constexpr bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }

std::string_view leading_name(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_name_character)};
}

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.size(), text.find_first_not_of(characters)));
}

struct ParsedValue {
  std::string_view text;  ///< Without the quotes.
  std::string_view rest;  ///< The text after the value.
  bool is_quoted = false;
  bool is_argument = false;
};

constexpr auto quotes = name_list(R"(""")", "'''", R"(\")", R"(\')", "\"", "'");

bool has_alphanumeric_at(std::string_view text, std::size_t at) {
  return at < text.size() && is_alphanumeric(text[at]);
}

/// Whether the first character of `text` ends a bare value. `depth` counts the brackets that the value has opened.
bool ends_bare_value(std::string_view text, int depth) {
  const std::string_view sign = text.substr(0, 1);
  const std::string_view after = text.substr(1);
  if (contains(whitespace, sign) || text.front() == argument_quote) return true;
  if (sign == "\\") return after.starts_with('"') || after.starts_with('\'');
  if (contains("\"'`", sign) || (contains(")]}", sign) && depth == 0)) return !has_alphanumeric_at(after, 0);
  if (!contains("&;,|", sign) || depth > 0) return false;
  const std::string_view name = leading_name(after);
  if (name.empty()) return after.empty() || contains(" \t\r\n&|\"'", after.substr(0, 1));
  return after.substr(name.size()).starts_with('=');
}

/// Reads the string that `text` starts with, in any of Python's quotes or in JSON's escaped quotes. An unclosed string
/// ends with its line.
std::optional<ParsedValue> read_quoted(std::string_view text, Syntax syntax) {
  if (text.starts_with(argument_quote)) {
    const std::string_view argument = text.substr(1, text.find(argument_quote, 1) - 1);
    return ParsedValue{argument, text.substr(std::min(text.size(), argument.size() + 2)), true, true};
  }
  const std::size_t prefix = std::min(text.substr(0, 3).find_first_not_of("bfruBFRU"), text.size());
  text.remove_prefix(prefix);
  const auto* const quote = std::ranges::find_if(quotes, [&](std::string_view each) { return text.starts_with(each); });
  if (quote == quotes.end()) return std::nullopt;
  text.remove_prefix(quote->size());
  std::size_t at = 0;
  for (; at < text.size() && (text[at] != '\n' || quote->size() == 3); ++at) {
    // In a sentence, a quote before a letter is an apostrophe.
    if (text.substr(at).starts_with(*quote) &&
        (syntax == Syntax::code || !has_alphanumeric_at(text, at + quote->size())))
      return ParsedValue{text.substr(0, at), text.substr(at + quote->size()), true};
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
  }
  return ParsedValue{text.substr(0, at), text.substr(at), true};
}

/// Reads the unquoted value that `text` starts with. A character such as `&` or `;` is part of the value, unless
/// another setting follows it.
ParsedValue read_bare(std::string_view text) {
  std::size_t at = 0;
  for (int depth = 0; at < text.size() && !ends_bare_value(text.substr(at), depth); ++at) {
    if (contains("([{", text.substr(at, 1))) ++depth;
    if (contains(")]}", text.substr(at, 1)) && depth > 0) --depth;
  }
  return {text.substr(0, at), text.substr(at)};
}

/// Reads a quoted or a bare value. In code, only a quoted value counts.
std::optional<ParsedValue> read_value(std::string_view text, Syntax syntax) {
  if (const auto quoted = read_quoted(text, syntax)) return quoted;
  return syntax == Syntax::code ? std::nullopt : std::optional(read_bare(text));
}

// Finding secrets by the names and the syntax around them.

/// Nested strings are followed only this deep, and a login or a type annotation may be only this long. Both limits keep
/// the search linear on any input.
constexpr int deepest_string = 8;
constexpr std::size_t longest_lookahead = 512;
/// Enough for `login --relogin --host URL KEY`.
constexpr int most_words_before_key = 4;
/// Enough for `token for user alice is KEY`.
constexpr int most_words_after_name = 5;

constexpr auto npos = std::string_view::npos;

struct NameInText {
  std::string_view text;
  std::string_view before;  ///< All the text before the name, within the enclosing string.
  std::string_view rest;
  bool is_quoted = false;

  [[nodiscard]] bool is_option() const { return text.starts_with('-'); }
  [[nodiscard]] bool is_in_query() const { return before.ends_with('?') || before.ends_with('&'); }
  [[nodiscard]] bool is_after_api() const { return before.ends_with("API ") || before.ends_with("api "); }
  /// As in `-H 'X-Api-Key: ...'`.
  [[nodiscard]] bool is_header_argument() const {
    return before.empty() && !is_option() && contains(text, "-") && rest.starts_with(':');
  }
};

/// The context can make an ambiguous name certain, as in a URL's query or an HTTP header.
NameMeaning meaning_in_context(const NameInText& name) {
  NameMeaning meaning = meaning_of(name.text);
  const bool is_parameter = name.is_in_query() || name.is_after_api() || name.is_header_argument();
  if (is_parameter && meaning.sensitivity == Sensitivity::ambiguous) meaning.sensitivity = Sensitivity::credential;
  if (name.text == "--key") meaning.sensitivity = Sensitivity::likely;
  if (name.text == "--auth") meaning.is_plural = true;
  if (name.text == "Basic") meaning.sensitivity = Sensitivity::ambiguous;
  if (name.text == "--keys" || name.text == "--tokens") meaning.sensitivity = Sensitivity::ambiguous;
  return meaning;
}

/// The argument of `echo` in `echo KEY | docker login --password-stdin`.
std::string_view echoed_password(const NameInText& name) {
  if (name.text != "echo" || name.is_quoted) return {};
  const std::string_view line = name.rest.substr(0, longest_lookahead);
  const auto value = read_value(without_leading(line, " "), Syntax::text);
  if (!value || !without_leading(value->rest, " ").starts_with("| ")) return {};
  const std::string_view reader = value->rest.substr(0, value->rest.find_first_of(";&\n"));
  return contains(reader, " login") || contains(reader, "sudo -S") ? value->text : std::string_view();
}

bool ends_command(std::string_view text) { return contains(";|\n", text.substr(0, 1)) || text.starts_with("&&"); }

bool begins_with_option(std::string_view value) {
  return value.starts_with("--") || (value.size() == 2 && value.front() == '-');
}

/// Whether `text` goes on to run something, as `HF_TOKEN=x python train.py` does.
bool is_script(std::string_view text) {
  return contains(text, " ") && std::ranges::any_of(std::array{" -", "&&", "; ", ".py", ".sh", " python", "\n"},
                                                    [&](const char* sign) { return contains(text, sign); });
}

/// Whether the last argument in `arguments` is `-c` or `-lc`.
bool ends_with_shell_option(std::string_view arguments) {
  const std::string ending{'c', argument_quote, ' '};
  return arguments.ends_with("-" + ending) || arguments.ends_with("-l" + ending) || arguments.ends_with("-e" + ending);
}

/// What follows `=`, `:`, `: str =`, `or` or `default=` at the front of `text`.
std::optional<std::string_view> after_assignment(const NameInText& name, Syntax syntax) {
  const std::string_view text = without_leading(without_leading(name.rest, name.is_quoted ? "])" : ""), " \t");
  const std::string_view line =
      text.substr(0, text.substr(0, longest_lookahead).find('\n')).substr(0, longest_lookahead);
  if (syntax == Syntax::code && name.is_quoted) {
    if (text.starts_with("or ")) return text.substr(3);
    const std::size_t at = name.is_option() ? line.find("default=") : npos;
    if (at != npos) return text.substr(line.find('=', at) + 1);
  }
  if (constexpr std::string_view wide_colon = "："; text.starts_with(wide_colon)) return text.substr(wide_colon.size());
  if (text.starts_with("://") || text.starts_with("::")) return std::nullopt;
  // An annotation may come first, or the other names of `password, user = ...`.
  const bool is_in_tuple = text.starts_with(',') && contains(line, " = ");
  if (syntax == Syntax::code && (text.starts_with(':') || is_in_tuple) && !name.is_quoted) {
    const std::size_t end = line.find_first_of(is_in_tuple ? "=\"'()[]:" : "=\"'(,");
    if (end != npos && line[end] == '=') return text.substr(end + 1);
  }
  if (!text.starts_with('=') && !text.starts_with(':')) return std::nullopt;
  const bool is_double = text.starts_with("==") || text.starts_with(":=") || text.starts_with("=> ");
  return text.substr(is_double ? 2 : 1);
}

/// The login in the part of a URL after the scheme. It ends at an `@` in the host part. A password may contain a slash,
/// so a later `@` counts too if the host part has a colon without a port number.
std::string_view login_in(std::string_view url) {
  url = url.substr(0, 8 * longest_lookahead);
  url = url.substr(0, url.find_first_of(whitespace));
  const std::string_view host = url.substr(0, url.find('/'));
  const std::size_t colon = host.rfind(':');
  const bool has_password =
      colon != npos && !contains(host, "@") && !to_number<int>(read_bare(host.substr(colon + 1)).text);
  const std::size_t at = (has_password ? url : host).rfind('@');
  return url.substr(0, at == npos ? 0 : at);
}

/// The password in `:password@db` or `/password@db:1521`, and not in `image:tag@sha256:...` or `metric:recall@10`.
std::string_view password_before_host(char previous, std::string_view text) {
  const bool needs_port = text.starts_with('/');
  if (!needs_port && !text.starts_with(':')) return {};
  if (!is_name_character(previous) && previous != ' ' && previous != '=') return {};
  text = text.substr(1, longest_lookahead);
  if (!contains(text, "@")) return {};
  text = text.substr(0, text.find_first_of(whitespace));
  const std::size_t at = text.substr(0, text.find('/')).rfind('@');
  if (at == npos) return {};
  const std::string_view host = leading_name(text.substr(at + 1));
  const bool has_port = text.substr(at + 1 + host.size()).starts_with(':');
  const bool is_host = has_port || (!needs_port && host.size() > 1 && !to_number<double>(host));
  return is_host && host != "sha256" ? text.substr(0, at) : std::string_view();
}

/// The password in `user:password`. A container's `uid:gid` and `train.py:main` have none.
std::string_view password_after_user(std::string_view login) {
  const std::size_t colon = login.find(':');
  const bool is_login = colon != npos && !contains(login, "://") && !contains(login, ".py:") && !login.starts_with('$');
  return is_login && !to_number<int>(login.substr(0, colon)) ? login.substr(colon + 1) : std::string_view();
}

/// Whether the text after a name is the next dict key, list item or setting, rather than the name's value.
bool is_next_name(const ParsedValue& value, bool follows_setting) {
  if (value.is_quoted && value.rest.starts_with(':')) return true;
  const std::string_view name = leading_name(without_leading(value.text, "+~"));
  if (!follows_setting && !value.text.ends_with('=') && contains(value.text.substr(0, name.size() + 2), "="))
    return true;
  const NameMeaning meaning = meaning_of(name);
  return name == value.text && meaning.sensitivity >= Sensitivity::credential && meaning.is_compound &&
         std::ranges::none_of(name, is_digit);
}

/// In a sentence, the text after a name is usually just the next word, so the name counts for less.
Sensitivity sensitivity_in_sentence(const NameInText& name, const NameMeaning& meaning, const ParsedValue& value) {
  if (!name.is_quoted && value.is_quoted && meaning.sensitivity == Sensitivity::password) return meaning.sensitivity;
  const bool is_common_word = name.text == "pass" || name.text == "key" || name.text == "Key";
  const bool is_weak = is_common_word && !name.is_quoted && !name.is_after_api();
  return std::min(meaning.sensitivity, is_weak ? Sensitivity::unlikely : Sensitivity::ambiguous);
}

/// A common word is a weak name in `failed to get token: timeout`, `token: one per row` and `token == "the"`.
Sensitivity sensitivity_in_assignment(const NameInText& name, const NameMeaning& meaning, std::string_view value) {
  if (meaning.is_compound || meaning.is_header || meaning.sensitivity == Sensitivity::password || name.is_quoted ||
      name.is_after_api())
    return meaning.sensitivity;
  const std::string_view after = value.substr(leading_name(value).size());
  const bool is_after_word =
      name.before.size() > 1 && name.before.ends_with(' ') && is_letter(*(name.before.end() - 2));
  const bool is_before_word = after.size() > 1 && after[0] == ' ' && (is_letter(after[1]) || after[1] == '(');
  const bool is_prose = name.rest.starts_with(": ") && after.size() < value.size() && (is_after_word || is_before_word);
  return is_prose || name.rest.starts_with(" ==") ? std::min(meaning.sensitivity, Sensitivity::ambiguous)
                                                  : meaning.sensitivity;
}

/// Whether all the code from `value` on is assigned to `name`. That is not so after `if token:` or `token ==`.
bool begins_statement(const NameInText& name, std::string_view value, Syntax syntax) {
  // A traceback or a comment may quote code.
  if (syntax == Syntax::text) return name.rest.starts_with(" = ");
  const std::string_view sign = trim({name.rest.begin(), value.begin()});
  return !sign.ends_with("==") && (name.is_quoted || !sign.ends_with(':'));
}

/// Whether the string after `before` is a lookup key, as in `os.getenv("NAME")` and `config["name"]`.
bool is_looked_up(std::string_view before) {
  if (before.ends_with("getenv(") || before.ends_with(".get(") || before.ends_with(".pop(")) return true;
  return before.size() > 1 && before.ends_with('[') && !contains(" ,([", before.substr(before.size() - 2, 1));
}

/// Whether an expression ends at the front of `text`, outside brackets. Only a tuple has a bare string after a comma.
bool ends_expression(std::string_view text, Syntax syntax) {
  if (!text.starts_with(',')) return contains(";:#\n)]}", text.substr(0, 1));
  const auto next = read_quoted(without_leading(text, ", "), syntax);
  return !next || next->rest.starts_with(':');
}

/// The text between the first and the last line of a private key. If the last line is missing, all the remaining text.
std::string_view private_key_in(std::string_view text) {
  constexpr std::string_view dashes = "-----";
  const std::size_t kind = text.starts_with("-----BEGIN") ? text.substr(0, 64).find("PRIVATE KEY") : npos;
  const std::size_t end = kind == npos ? npos : text.substr(0, 96).find(dashes, kind);
  if (end == npos) return {};
  text.remove_prefix(end + dashes.size());
  return trim(text.substr(0, text.find("-----END")));
}

/// Scans a text once, and descends into each quoted string.
class SecretScanner {
 public:
  static std::vector<std::string_view> find(std::string_view text, Syntax syntax) {
    SecretScanner scanner;
    scanner.scan(text, syntax, 0);
    return std::move(scanner.found_);
  }

 private:
  void add(std::string_view secret) {
    if (secret.empty() || secret == mask) return;
    found_.push_back(secret);
    if (hidden_.empty() || secret.end() > hidden_.end()) hidden_ = secret;
  }

  void add_if_secret(std::string_view value, Sensitivity sensitivity) {
    if (is_secret_value(value, sensitivity)) add(value);
  }

  [[nodiscard]] bool is_hidden(std::string_view text) const {
    return !hidden_.empty() && text.begin() >= hidden_.begin() && text.begin() < hidden_.end();
  }

  // NOLINTNEXTLINE(misc-no-recursion): strings nest, up to `deepest_string`.
  void scan(std::string_view text, Syntax syntax, int depth) {
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view before(text.begin(), rest.begin());
      const char previous = before.empty() ? ' ' : before.back();
      const bool is_after_escape = before.ends_with("\\n") || (before.size() >= 3 && before[before.size() - 3] == '%');
      if (syntax == Syntax::text) add(password_before_host(previous, rest));
      if (is_alphanumeric(previous) && !is_after_escape) {
        if (rest.front() == ':') check_shape(before, rest, syntax);
      } else if (syntax == Syntax::code && rest.front() == '#') {
        const std::string_view comment = rest.substr(0, rest.find('\n'));
        scan(comment, Syntax::text, depth + 1);
        rest.remove_prefix(comment.size());
        continue;
      } else if (const auto string = depth < deepest_string ? read_quoted(rest, syntax) : std::nullopt) {
        check_string(*string, before, syntax, depth);
        rest = string->rest;
        continue;
      } else if (!is_hidden(rest)) {
        check_shape(before, rest, syntax);
        const std::string_view name = is_name_character(previous) ? "" : leading_name(rest);
        if (!name.empty()) check_name({name, before, rest.substr(name.size())}, syntax);
      }
      if (ends_command(rest)) program_ = {};
      rest.remove_prefix(1);
    }
  }

  void check_shape(std::string_view before, std::string_view rest, Syntax syntax) {
    add(rest.substr(0, token_length(rest)));
    if (syntax == Syntax::code) return;
    add(private_key_in(rest));
    if (rest.starts_with("://")) add(login_in(rest.substr(3)));
    if (before.ends_with('/') && is_webhook_key(before, rest)) add(read_bare(rest).text);
  }

  // NOLINTNEXTLINE(misc-no-recursion)
  void check_string(const ParsedValue& string, std::string_view before, Syntax syntax, int depth) {
    const std::string_view setting = without_leading(string.text, "+~");
    const std::string_view name = leading_name(setting);
    if (!name.empty() && name.size() == setting.size()) {
      add(name.substr(0, token_length(name)));
      if (!is_hidden(name)) check_name({name, before, string.rest, true}, syntax);
      // A token may also be a part of a longer name.
      if (name.find_first_of("_-.") == npos) return;
    }
    // If a whole argument is `name=value`, everything after the `=` is the value, whatever characters it has.
    if (const std::string_view value = setting.substr(name.size()); value.starts_with('=')) {
      const bool may_be_more = !string.is_argument || is_script(value) || ends_with_shell_option(before);
      const bool has_more = name.starts_with('-') ? contains(value, string.is_argument ? " --" : " -")
                                                  : contains(value, " ") && may_be_more;
      if (!has_more) add_if_secret(value.substr(1), meaning_of(name).sensitivity);
    }
    const std::string_view program = program_;
    scan(string.text, Syntax::text, depth + 1);
    if (name.size() == setting.size()) program_ = program;
  }

  void check_name(const NameInText& name, Syntax syntax) {
    const bool is_done = check_program_option(name, syntax);
    if (has_secret_option(name.text) && (syntax == Syntax::text || name.is_quoted)) program_ = name.text;
    if (is_done) return;
    if (syntax == Syntax::text) add_if_secret(echoed_password(name), Sensitivity::password);

    const NameMeaning meaning = meaning_in_context(name);
    if (meaning.sensitivity == Sensitivity::none) return;

    if (syntax == Syntax::text && meaning.sensitivity >= Sensitivity::likely && !name.rest.starts_with('='))
      check_nearby(name.rest);
    if (name.before.ends_with('<') && name.rest.starts_with('>')) {
      const std::string_view element = name.rest.substr(1, longest_lookahead);
      if (const std::size_t end = element.find("</"); end != npos)
        add_if_secret(element.substr(0, end), meaning.sensitivity);
    } else if (const auto assigned = after_assignment(name, syntax)) {
      check_assignment(name, meaning, *assigned, syntax);
    } else if (!name.is_quoted && (name.rest.starts_with('(') || name.rest.starts_with('['))) {
      // An argument or a lookup key is as often the name of a secret as the secret itself.
      check_literals(name.rest, std::min(meaning.sensitivity, Sensitivity::ambiguous), syntax, true);
    } else if (syntax == Syntax::text || name.is_quoted) {
      check_following(name, meaning, syntax);
    }
  }

  /// Handles `-u user:password`, `sshpass -p password`, `mysql -ppassword` and `wandb login KEY`. Returns whether
  /// `name` is such an option.
  bool check_program_option(const NameInText& name, Syntax syntax) {
    if (syntax == Syntax::code && !name.is_quoted) return false;
    const bool is_short = name.is_option() && !name.text.starts_with("--");
    const bool ends_cluster = is_short && program_ == "curl" && name.text.ends_with('u') && !name.rest.starts_with(':');
    const bool is_known = ends_cluster || is_secret_option(program_, is_short ? name.text.substr(0, 2) : name.text);
    if (!is_known && !is_login_option(name.text)) return false;
    if (is_known && is_short && !ends_cluster && name.text.size() > 2) {
      add(name.is_quoted ? name.text.substr(2) : read_bare({name.text.begin() + 2, name.rest.end()}).text);
      return true;
    }
    auto value = read_value(without_leading(name.rest, " \t,="), syntax);
    const auto is_skipped = [](std::string_view text) { return text.starts_with('-') || contains(text, "://"); };
    for (int count = 0; value && !name.is_option() && is_skipped(value->text) && count < most_words_before_key; ++count)
      value = read_value(without_leading(value->rest, " \t,"), syntax);
    if (!value || value->text.starts_with('-')) return true;
    if (is_known) {
      add_if_secret(value->text, name.is_option() || value->is_quoted ? Sensitivity::password : Sensitivity::ambiguous);
      // In `sshpass -p password ssh -p 22`, the second `-p` belongs to ssh.
      if (program_ == "sshpass") program_ = {};
    } else {
      add_if_secret(password_after_user(value->text), Sensitivity::password);
    }
    return true;
  }

  void check_assignment(const NameInText& name, const NameMeaning& meaning, std::string_view text, Syntax syntax) {
    const bool is_spaced = text.starts_with(' ');
    // A shell's `TOKEN= command` sets nothing.
    if (is_spaced && syntax == Syntax::text && name.rest.starts_with("= ") && !read_quoted(text.substr(1), syntax))
      return;
    text = without_leading(text, " \t");
    const Sensitivity sensitivity = sensitivity_in_assignment(name, meaning, text);
    const bool is_list = text.starts_with('(') || text.starts_with('[');
    const bool is_statement = begins_statement(name, text, syntax);
    if (is_statement || is_list) check_literals(text, sensitivity, syntax, !is_statement);
    const auto value = read_value(text, syntax);
    if (!value || (is_list && read_quoted(without_leading(text.substr(1), whitespace), syntax))) return;
    if (text.starts_with("{\"") || text.starts_with("{'")) {
      // The keys of a dict say more of its values than its name does.
      check_literals(text, std::min(sensitivity, Sensitivity::ambiguous), syntax, true);
    } else if (value->is_quoted) {
      add_if_secret(value->text, sensitivity);
    } else if (name.is_in_query()) {
      add_if_secret(value->text.substr(0, value->text.find('&')), sensitivity);
    } else if (name.is_header_argument() || (meaning.is_header && name.rest.starts_with(':'))) {
      add_if_secret(trim(text.substr(0, text.find('\n'))), sensitivity);
    } else if (is_list && !contains(value->text, "]") && contains(text.substr(0, longest_lookahead), "]")) {
      add_if_secret(text.substr(0, text.find(']') + 1), sensitivity);
    } else if (is_scheme_word(value->text)) {
      if (name.rest.starts_with(':'))
        add_if_secret(read_bare(without_leading(value->rest, " ")).text, meaning.sensitivity);
    } else {
      const bool is_expression = is_statement && value->text.find_first_of("([") != npos;
      if (!is_expression && !(is_spaced && is_filler_word(value->text))) add_if_secret(value->text, sensitivity);
    }
  }

  /// Handles `--token VALUE`, `DATA.PASSWORD VALUE`, `"--token", "VALUE"` and `the password is VALUE`.
  void check_following(const NameInText& name, const NameMeaning& meaning, Syntax syntax) {
    const std::string_view gap = name.is_quoted ? " \t," : " \t";
    if (without_leading(name.rest, gap).size() == name.rest.size()) return;
    const bool is_setting = name.is_option() || (meaning.is_compound && (name.is_quoted || contains(name.text, ".")));
    auto value = read_value(without_leading(name.rest, gap), syntax);
    if (value && !is_setting && !value->is_quoted && (value->text == "is" || value->text == "was"))
      value = read_value(without_leading(value->rest, " "), syntax);
    // `{"name": "HF_TOKEN", "value": "VALUE"}`
    if (value && name.is_quoted && value->text == "value" && value->rest.starts_with(':'))
      value = read_value(without_leading(value->rest, ": "), syntax);
    if (!value || begins_with_option(value->text) || (!value->is_quoted && is_filler_word(value->text))) return;
    if (!name.is_option() && is_next_name(*value, is_setting)) return;
    add_if_secret(value->text, is_setting ? meaning.sensitivity : sensitivity_in_sentence(name, meaning, *value));
    while (name.is_option() && meaning.is_plural) {
      value = read_value(without_leading(value->rest, gap), syntax);
      if (!value || value->text.empty() || value->text.starts_with('-')) return;
      add_if_secret(value->text, meaning.sensitivity);
    }
  }

  /// Checks each string in the expression that `text` starts with, or only in its first brackets if `is_one_group`. A
  /// key counts only if it looks random.
  void check_literals(std::string_view text, Sensitivity sensitivity, Syntax syntax, bool is_one_group) {
    if (sensitivity >= Sensitivity::credential && to_number<double>(leading_name(text)))
      add_if_secret(leading_name(text), sensitivity);
    std::string_view rest = text;
    int depth = 0;
    for (std::size_t step = 0; step < longest_lookahead && !rest.empty(); ++step) {
      if (depth == 0 && ((is_one_group && step > 0) || ends_expression(rest, syntax))) return;
      if (const auto string = read_quoted(rest, syntax)) {
        const bool is_key = string->rest.starts_with(':') || is_looked_up({text.begin(), rest.begin()});
        add_if_secret(string->text, is_key ? std::min(sensitivity, Sensitivity::unlikely) : sensitivity);
        rest = string->rest;
        continue;
      }
      if (contains("([{", rest.substr(0, 1))) ++depth;
      if (contains(")]}", rest.substr(0, 1))) --depth;
      std::size_t length = rest.starts_with("\\\n") ? 2 : std::max<std::size_t>(leading_name(rest).size(), 1);
      if (syntax == Syntax::code && rest.front() == '#') length = std::min(rest.find('\n'), rest.size());
      rest.remove_prefix(length);
    }
  }

  /// Masks any of the next few words that looks random, stopping at another option or setting.
  void check_nearby(std::string_view text) {
    using std::string_view_literals::operator""sv;
    text = text.substr(0, text.substr(0, longest_lookahead).find_first_of("\n;|&")).substr(0, longest_lookahead);
    for (int count = 0; count < most_words_after_name; ++count) {
      const std::string_view word = next_word(text, " \t\r\0\"'`\\,:：()[]{}<>"sv);
      if (word.empty() || word.starts_with('-') || (contains(word, "=") && !word.ends_with('='))) return;
      if (is_nearly_random(word)) add(word);
    }
  }

  std::vector<std::string_view> found_;
  std::string_view hidden_;   ///< The secret that ends last so far. Text inside it is not checked again.
  std::string_view program_;  ///< The last program in this command that takes a secret as an option.
};

}  // namespace

std::vector<std::string_view> find_secrets(std::string_view text, Syntax syntax) {
  return SecretScanner::find(text, syntax);
}

}  // namespace oomcast::masking
