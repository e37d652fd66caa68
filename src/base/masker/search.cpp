#include "base/masker/search.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "base/masker/tables.hpp"

namespace oomcast::masking {
namespace {

/// Strings within strings are followed this deep, and a login or a type annotation is at most this long. Both keep the
/// search linear on any input.
constexpr int deepest_string = 8;
constexpr std::size_t longest_lookahead = 512;
/// `login --relogin --host URL KEY`
constexpr int most_words_before_key = 4;
/// `token for user alice is KEY`
constexpr int most_words_after_name = 5;

constexpr auto npos = std::string_view::npos;

struct Name {
  std::string_view text;
  std::string_view before;  ///< All that precedes it, within its string.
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

/// A name that is in doubt by itself may not be where it stands.
NameSense sense_in_place(const Name& name) {
  NameSense sense = sense_of(name.text);
  const bool is_parameter = name.is_in_query() || name.is_after_api() || name.is_header_argument();
  if (is_parameter && sense.sensitivity == Sensitivity::ambiguous) sense.sensitivity = Sensitivity::credential;
  if (name.text == "--key") sense.sensitivity = Sensitivity::likely;
  if (name.text == "--auth") sense.is_plural = true;
  if (name.text == "Basic") sense.sensitivity = Sensitivity::ambiguous;
  if (name.text == "--keys" || name.text == "--tokens") sense.sensitivity = Sensitivity::ambiguous;
  return sense;
}

/// What `echo` is given in `echo KEY | docker login --password-stdin`.
std::string_view echoed_password(const Name& name) {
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
std::optional<std::string_view> after_assignment(const Name& name, Syntax syntax) {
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

/// The login in what follows a URL's scheme. It ends at an `@` in the host part or, since a password may hold a slash,
/// at a later one if the host part has a colon that no port number follows.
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

/// In `user:password`, and not in a container's `uid:gid` or in `train.py:main`.
std::string_view password_after_user(std::string_view login) {
  const std::size_t colon = login.find(':');
  const bool is_login = colon != npos && !contains(login, "://") && !contains(login, ".py:") && !login.starts_with('$');
  return is_login && !to_number<int>(login.substr(0, colon)) ? login.substr(colon + 1) : std::string_view();
}

/// Whether what follows a name is no value of it, but the next key of a dict, name in a list or setting.
bool is_next_name(const Value& value, bool follows_setting) {
  if (value.is_quoted && value.rest.starts_with(':')) return true;
  const std::string_view name = leading_name(without_leading(value.text, "+~"));
  if (!follows_setting && !value.text.ends_with('=') && contains(value.text.substr(0, name.size() + 2), "="))
    return true;
  const NameSense sense = sense_of(name);
  return name == value.text && sense.sensitivity >= Sensitivity::credential && sense.is_compound &&
         std::ranges::none_of(name, is_digit);
}

/// In a sentence, what follows a name is mostly just the next word.
Sensitivity sensitivity_in_sentence(const Name& name, const NameSense& sense, const Value& value) {
  if (!name.is_quoted && value.is_quoted && sense.sensitivity == Sensitivity::password) return sense.sensitivity;
  const bool is_common_word = name.text == "pass" || name.text == "key" || name.text == "Key";
  const bool says_little = is_common_word && !name.is_quoted && !name.is_after_api();
  return std::min(sense.sensitivity, says_little ? Sensitivity::unlikely : Sensitivity::ambiguous);
}

/// A common word is a weak name in `failed to get token: timeout`, `token: one per row` and `token == "the"`.
Sensitivity sensitivity_in_assignment(const Name& name, const NameSense& sense, std::string_view value) {
  if (sense.is_compound || sense.is_header || sense.sensitivity == Sensitivity::password || name.is_quoted ||
      name.is_after_api())
    return sense.sensitivity;
  const std::string_view after = value.substr(leading_name(value).size());
  const bool is_after_word =
      name.before.size() > 1 && name.before.ends_with(' ') && is_letter(*(name.before.end() - 2));
  const bool is_before_word = after.size() > 1 && after[0] == ' ' && (is_letter(after[1]) || after[1] == '(');
  const bool is_prose = name.rest.starts_with(": ") && after.size() < value.size() && (is_after_word || is_before_word);
  return is_prose || name.rest.starts_with(" ==") ? std::min(sense.sensitivity, Sensitivity::ambiguous)
                                                  : sense.sensitivity;
}

/// Whether all the code from `value` on is assigned to `name`, as it is not after `if token:` or `token ==`.
bool begins_statement(const Name& name, std::string_view value, Syntax syntax) {
  // A traceback or a comment may quote code.
  if (syntax == Syntax::text) return name.rest.starts_with(" = ");
  const std::string_view sign = trim({name.rest.begin(), value.begin()});
  return !sign.ends_with("==") && (name.is_quoted || !sign.ends_with(':'));
}

/// Whether a string after `before` says where a value is, as in `os.getenv("NAME")` and `config["name"]`.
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

/// What lies between the first and the last line of a private key, or else all that follows the first.
std::string_view private_key_in(std::string_view text) {
  constexpr std::string_view dashes = "-----";
  const std::size_t kind = text.starts_with("-----BEGIN") ? text.substr(0, 64).find("PRIVATE KEY") : npos;
  const std::size_t end = kind == npos ? npos : text.substr(0, 96).find(dashes, kind);
  if (end == npos) return {};
  text.remove_prefix(end + dashes.size());
  return trim(text.substr(0, text.find("-----END")));
}

/// One pass over a text, which goes into each of its strings.
class Search {
 public:
  std::vector<std::string_view> in(std::string_view text, Syntax syntax) && {
    scan(text, syntax, 0);
    return std::move(found_);
  }

 private:
  void add(std::string_view secret) {
    if (secret.empty() || secret == mask) return;
    found_.push_back(secret);
    if (hidden_.empty() || secret.end() > hidden_.end()) hidden_ = secret;
  }

  void judge(std::string_view value, Sensitivity sensitivity) {
    if (is_secret_value(value, sensitivity)) add(value);
  }

  [[nodiscard]] bool is_hidden(std::string_view text) const {
    return !hidden_.empty() && text.begin() >= hidden_.begin() && text.begin() < hidden_.end();
  }

  void scan(std::string_view text, Syntax syntax, int depth);
  void look_at_shape(std::string_view before, std::string_view rest, Syntax syntax);
  void look_at_string(const Value& string, std::string_view before, Syntax syntax, int depth);
  void look_at_name(const Name& name, Syntax syntax);
  bool look_at_program_option(const Name& name, Syntax syntax);
  void look_at_assignment(const Name& name, const NameSense& sense, std::string_view text, Syntax syntax);
  void look_at_following(const Name& name, const NameSense& sense, Syntax syntax);
  void look_at_literals(std::string_view text, Sensitivity sensitivity, Syntax syntax, bool is_one_group);
  void look_nearby(std::string_view text);

  std::vector<std::string_view> found_;
  std::string_view hidden_;   ///< The secret that reaches furthest. Nothing within it needs a look.
  std::string_view program_;  ///< The latest in this command that has a secret option.
};

// NOLINTNEXTLINE(misc-no-recursion): strings nest, up to `deepest_string`.
void Search::scan(std::string_view text, Syntax syntax, int depth) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view before(text.begin(), rest.begin());
    const char previous = before.empty() ? ' ' : before.back();
    const bool is_after_escape = before.ends_with("\\n") || (before.size() >= 3 && before[before.size() - 3] == '%');
    if (syntax == Syntax::text) add(password_before_host(previous, rest));
    if (is_alphanumeric(previous) && !is_after_escape) {
      if (rest.front() == ':') look_at_shape(before, rest, syntax);
    } else if (syntax == Syntax::code && rest.front() == '#') {
      const std::string_view comment = rest.substr(0, rest.find('\n'));
      scan(comment, Syntax::text, depth + 1);
      rest.remove_prefix(comment.size());
      continue;
    } else if (const auto string = depth < deepest_string ? read_quoted(rest, syntax) : std::nullopt) {
      look_at_string(*string, before, syntax, depth);
      rest = string->rest;
      continue;
    } else if (!is_hidden(rest)) {
      look_at_shape(before, rest, syntax);
      const std::string_view name = is_name_character(previous) ? "" : leading_name(rest);
      if (!name.empty()) look_at_name({name, before, rest.substr(name.size())}, syntax);
    }
    if (ends_command(rest)) program_ = {};
    rest.remove_prefix(1);
  }
}

void Search::look_at_shape(std::string_view before, std::string_view rest, Syntax syntax) {
  add(rest.substr(0, token_length(rest)));
  if (syntax == Syntax::code) return;
  add(private_key_in(rest));
  if (rest.starts_with("://")) add(login_in(rest.substr(3)));
  if (before.ends_with('/') && is_webhook_key(before, rest)) add(read_bare(rest).text);
}

// NOLINTNEXTLINE(misc-no-recursion)
void Search::look_at_string(const Value& string, std::string_view before, Syntax syntax, int depth) {
  const std::string_view setting = without_leading(string.text, "+~");
  const std::string_view name = leading_name(setting);
  if (!name.empty() && name.size() == setting.size()) {
    add(name.substr(0, token_length(name)));
    if (!is_hidden(name)) look_at_name({name, before, string.rest, true}, syntax);
    // A token may also be a part of a longer name.
    if (name.find_first_of("_-.") == npos) return;
  }
  // In a whole argument `name=value`, all the rest is the value, whatever signs it has.
  if (const std::string_view value = setting.substr(name.size()); value.starts_with('=')) {
    const bool may_be_more = !string.is_argument || is_script(value) || ends_with_shell_option(before);
    const bool has_more = name.starts_with('-') ? contains(value, string.is_argument ? " --" : " -")
                                                : contains(value, " ") && may_be_more;
    if (!has_more) judge(value.substr(1), sense_of(name).sensitivity);
  }
  const std::string_view program = program_;
  scan(string.text, Syntax::text, depth + 1);
  if (name.size() == setting.size()) program_ = program;
}

void Search::look_at_name(const Name& name, Syntax syntax) {
  const bool is_done = look_at_program_option(name, syntax);
  if (has_secret_option(name.text) && (syntax == Syntax::text || name.is_quoted)) program_ = name.text;
  if (is_done) return;
  if (syntax == Syntax::text) judge(echoed_password(name), Sensitivity::password);

  const NameSense sense = sense_in_place(name);
  if (sense.sensitivity == Sensitivity::none) return;

  if (syntax == Syntax::text && sense.sensitivity >= Sensitivity::likely && !name.rest.starts_with('='))
    look_nearby(name.rest);
  if (name.before.ends_with('<') && name.rest.starts_with('>')) {
    const std::string_view element = name.rest.substr(1, longest_lookahead);
    if (const std::size_t end = element.find("</"); end != npos) judge(element.substr(0, end), sense.sensitivity);
  } else if (const auto assigned = after_assignment(name, syntax)) {
    look_at_assignment(name, sense, *assigned, syntax);
  } else if (!name.is_quoted && (name.rest.starts_with('(') || name.rest.starts_with('['))) {
    // What is passed or looked up is as often the name of a secret as the secret itself.
    look_at_literals(name.rest, std::min(sense.sensitivity, Sensitivity::ambiguous), syntax, true);
  } else if (syntax == Syntax::text || name.is_quoted) {
    look_at_following(name, sense, syntax);
  }
}

/// `-u user:password`, `sshpass -p password`, `mysql -ppassword` and `wandb login KEY`. Returns whether it is one.
bool Search::look_at_program_option(const Name& name, Syntax syntax) {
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
    judge(value->text, name.is_option() || value->is_quoted ? Sensitivity::password : Sensitivity::ambiguous);
    // `sshpass -p password ssh -p 22`
    if (program_ == "sshpass") program_ = {};
  } else {
    judge(password_after_user(value->text), Sensitivity::password);
  }
  return true;
}

void Search::look_at_assignment(const Name& name, const NameSense& sense, std::string_view text, Syntax syntax) {
  const bool is_spaced = text.starts_with(' ');
  // A shell's `TOKEN= command` sets nothing.
  if (is_spaced && syntax == Syntax::text && name.rest.starts_with("= ") && !read_quoted(text.substr(1), syntax))
    return;
  text = without_leading(text, " \t");
  const Sensitivity sensitivity = sensitivity_in_assignment(name, sense, text);
  const bool is_list = text.starts_with('(') || text.starts_with('[');
  const bool is_statement = begins_statement(name, text, syntax);
  if (is_statement || is_list) look_at_literals(text, sensitivity, syntax, !is_statement);
  const auto value = read_value(text, syntax);
  if (!value || (is_list && read_quoted(without_leading(text.substr(1), whitespace), syntax))) return;
  if (text.starts_with("{\"") || text.starts_with("{'")) {
    // The keys of a dict say more of its values than its name does.
    look_at_literals(text, std::min(sensitivity, Sensitivity::ambiguous), syntax, true);
  } else if (value->is_quoted) {
    judge(value->text, sensitivity);
  } else if (name.is_in_query()) {
    judge(value->text.substr(0, value->text.find('&')), sensitivity);
  } else if (name.is_header_argument() || (sense.is_header && name.rest.starts_with(':'))) {
    judge(trim(text.substr(0, text.find('\n'))), sensitivity);
  } else if (is_list && !contains(value->text, "]") && contains(text.substr(0, longest_lookahead), "]")) {
    judge(text.substr(0, text.find(']') + 1), sensitivity);
  } else if (is_scheme_word(value->text)) {
    if (name.rest.starts_with(':')) judge(read_bare(without_leading(value->rest, " ")).text, sense.sensitivity);
  } else {
    const bool is_expression = is_statement && value->text.find_first_of("([") != npos;
    if (!is_expression && !(is_spaced && is_filler_word(value->text))) judge(value->text, sensitivity);
  }
}

/// `--token VALUE`, `DATA.PASSWORD VALUE`, `"--token", "VALUE"` and `the password is VALUE`.
void Search::look_at_following(const Name& name, const NameSense& sense, Syntax syntax) {
  const std::string_view gap = name.is_quoted ? " \t," : " \t";
  if (without_leading(name.rest, gap).size() == name.rest.size()) return;
  const bool is_setting = name.is_option() || (sense.is_compound && (name.is_quoted || contains(name.text, ".")));
  auto value = read_value(without_leading(name.rest, gap), syntax);
  if (value && !is_setting && !value->is_quoted && (value->text == "is" || value->text == "was"))
    value = read_value(without_leading(value->rest, " "), syntax);
  // `{"name": "HF_TOKEN", "value": "VALUE"}`
  if (value && name.is_quoted && value->text == "value" && value->rest.starts_with(':'))
    value = read_value(without_leading(value->rest, ": "), syntax);
  if (!value || begins_with_option(value->text) || (!value->is_quoted && is_filler_word(value->text))) return;
  if (!name.is_option() && is_next_name(*value, is_setting)) return;
  judge(value->text, is_setting ? sense.sensitivity : sensitivity_in_sentence(name, sense, *value));
  while (name.is_option() && sense.is_plural) {
    value = read_value(without_leading(value->rest, gap), syntax);
    if (!value || value->text.empty() || value->text.starts_with('-')) return;
    judge(value->text, sense.sensitivity);
  }
}

/// Every string but the keys, to the end of the expression that `text` begins with, or of its first brackets.
void Search::look_at_literals(std::string_view text, Sensitivity sensitivity, Syntax syntax, bool is_one_group) {
  if (sensitivity >= Sensitivity::credential && to_number<double>(leading_name(text)))
    judge(leading_name(text), sensitivity);
  std::string_view rest = text;
  int depth = 0;
  for (std::size_t step = 0; step < longest_lookahead && !rest.empty(); ++step) {
    if (depth == 0 && ((is_one_group && step > 0) || ends_expression(rest, syntax))) return;
    if (const auto string = read_quoted(rest, syntax)) {
      const bool is_key = string->rest.starts_with(':') || is_looked_up({text.begin(), rest.begin()});
      judge(string->text, is_key ? std::min(sensitivity, Sensitivity::unlikely) : sensitivity);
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

/// The words that look random among the next few, up to another option or setting.
void Search::look_nearby(std::string_view text) {
  using std::string_view_literals::operator""sv;
  text = text.substr(0, text.substr(0, longest_lookahead).find_first_of("\n;|&")).substr(0, longest_lookahead);
  for (int count = 0; count < most_words_after_name; ++count) {
    const std::string_view word = next_word(text, " \t\r\0\"'`\\,:：()[]{}<>"sv);
    if (word.empty() || word.starts_with('-') || (contains(word, "=") && !word.ends_with('='))) return;
    if (is_nearly_random(word)) add(word);
  }
}

}  // namespace

std::vector<std::string_view> find_secrets(std::string_view text, Syntax syntax) { return Search().in(text, syntax); }

}  // namespace oomcast::masking
