#include "core/masker/search.hpp"

#include <algorithm>
#include <string>

#include "core/masker/tables.hpp"

namespace oomcast::masking {
namespace {

/// Strings within strings are followed this deep, and a login or a type annotation is at most this long. Both keep the
/// search linear on any input.
constexpr int deepest_string = 8;
constexpr std::size_t longest_lookahead = 512;
/// `login --relogin --host URL KEY`
constexpr int most_words_before_key = 4;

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
  [[nodiscard]] bool is_header_argument() const { return before.empty() && !is_option() && contains(text, "-"); }
};

/// A name that is in doubt by itself may not be where it stands.
NameSense sense_in_place(const Name& name) {
  NameSense sense = sense_of(name.text);
  const bool is_parameter = name.is_in_query() || name.text == "--key" || name.is_after_api();
  if (is_parameter && sense.sensitivity == Sensitivity::ambiguous) sense.sensitivity = Sensitivity::credential;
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
  if (text.starts_with("://") || text.starts_with("::")) return std::nullopt;
  if (syntax == Syntax::code && text.starts_with(':') && !name.is_quoted) {
    const std::size_t end = line.find_first_of("=\"'(,");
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

/// The password in `:password@db.example` or `:password@tcp(db)`, and not the tag in `image:tag@sha256:...`.
std::string_view password_before_host(std::string_view text) {
  if (!text.starts_with(':')) return {};
  text = text.substr(1, longest_lookahead);
  text = text.substr(0, text.find_first_of(whitespace));
  const std::size_t at = text.substr(0, text.find('/')).rfind('@');
  if (at == npos) return {};
  const std::string_view host = leading_name(text.substr(at + 1));
  const bool has_more = text.substr(at + 1 + host.size(), 1).find_first_of(":(/") == 0;
  return host != "sha256" && (contains(host, ".") || has_more) ? text.substr(0, at) : std::string_view();
}

/// In `user:password`, and not in a container's `uid:gid`.
std::string_view password_after_user(std::string_view login) {
  const std::size_t colon = login.find(':');
  const bool is_login = colon != npos && !contains(login, "://") && !login.starts_with('$');
  return is_login && !to_number<int>(login.substr(0, colon)) ? login.substr(colon + 1) : std::string_view();
}

/// Whether what follows a name is no value of it, but the next key of a dict, name in a list or setting.
bool is_next_name(const Value& value, bool follows_setting) {
  if (value.is_quoted && value.rest.starts_with(':')) return true;
  const std::string_view name = leading_name(without_leading(value.text, "+~"));
  if (!follows_setting && contains(value.text.substr(0, name.size() + 2), "=")) return true;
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
  void look_at_list(std::string_view text, Sensitivity sensitivity, Syntax syntax);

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
    if (is_alphanumeric(previous) && !is_after_escape) {
      look_at_shape(before, rest.starts_with("://") ? rest : "", syntax);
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
    if (contains(";|\n", rest.substr(0, 1)) || rest.starts_with("&&")) program_ = {};
    rest.remove_prefix(1);
  }
}

void Search::look_at_shape(std::string_view before, std::string_view rest, Syntax syntax) {
  if (rest.empty()) return;
  add(rest.substr(0, token_length(rest)));
  if (syntax == Syntax::code) return;
  add(private_key_in(rest));
  if (rest.starts_with("://")) add(login_in(rest.substr(3)));
  if (before.ends_with('/') && ends_in_webhook_path(before)) add(read_bare(rest).text);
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
    const bool has_more = name.starts_with('-') ? contains(value, " -") : contains(value, " ") && may_be_more;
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
  if (syntax == Syntax::text) {
    add(password_before_host(name.rest));
    judge(echoed_password(name), Sensitivity::password);
  }

  const NameSense sense = sense_in_place(name);
  if (sense.sensitivity == Sensitivity::none) return;

  if (const auto assigned = after_assignment(name, syntax)) {
    look_at_assignment(name, sense, *assigned, syntax);
  } else if (!name.is_quoted && (name.rest.starts_with('(') || name.rest.starts_with('['))) {
    // What is passed or looked up is as often the name of a secret as the secret itself.
    look_at_list(name.rest, std::min(sense.sensitivity, Sensitivity::ambiguous), syntax);
  } else if (syntax == Syntax::text || name.is_quoted) {
    look_at_following(name, sense, syntax);
  }
}

/// `-u user:password`, `sshpass -p password`, `mysql -ppassword` and `wandb login KEY`. Returns whether it is one.
bool Search::look_at_program_option(const Name& name, Syntax syntax) {
  if (syntax == Syntax::code && !name.is_quoted) return false;
  const bool is_short = name.is_option() && !name.text.starts_with("--");
  const bool is_known = is_secret_option(program_, is_short ? name.text.substr(0, 2) : name.text);
  if (!is_known && !is_login_option(name.text)) return false;
  if (is_known && is_short && name.text.size() > 2) {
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
  const bool is_list = text.starts_with('(') || text.starts_with('[');
  if (is_list && read_quoted(without_leading(text.substr(1), whitespace), syntax)) {
    look_at_list(text, sense.sensitivity, syntax);
    return;
  }
  const auto value = read_value(text, syntax);
  // The keys of a dict speak for themselves.
  if (!value || text.starts_with("{\"") || text.starts_with("{'")) return;
  if (value->is_quoted) {
    judge(value->text, sense.sensitivity);
  } else if (name.is_in_query()) {
    judge(value->text.substr(0, value->text.find('&')), sense.sensitivity);
  } else if (name.rest.starts_with(':') && (sense.is_header || name.is_header_argument())) {
    judge(trim(text.substr(0, text.find('\n'))), sense.sensitivity);
  } else if (is_list && !contains(value->text, "]") && contains(text.substr(0, longest_lookahead), "]")) {
    judge(text.substr(0, text.find(']') + 1), sense.sensitivity);
  } else if (const std::string word = lowercase(value->text); word == "bearer" || word == "basic" || word == "token") {
    if (name.rest.starts_with(':')) judge(read_bare(without_leading(value->rest, " ")).text, sense.sensitivity);
  } else {
    // A traceback or a comment may quote code.
    const bool is_expression = name.rest.starts_with(" = ") && value->text.find_first_of("([") != npos;
    if (!is_expression && !(is_spaced && is_filler_word(value->text))) judge(value->text, sense.sensitivity);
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
  if (!value || begins_with_option(value->text) || (!value->is_quoted && is_filler_word(value->text))) return;
  if (!name.is_option() && is_next_name(*value, is_setting)) return;
  judge(value->text, is_setting ? sense.sensitivity : sensitivity_in_sentence(name, sense, *value));
  while (name.is_option() && sense.is_plural) {
    value = read_value(without_leading(value->rest, gap), syntax);
    if (!value || value->text.empty() || value->text.starts_with('-')) return;
    judge(value->text, sense.sensitivity);
  }
}

/// The strings with which a list or a call begins.
void Search::look_at_list(std::string_view text, Sensitivity sensitivity, Syntax syntax) {
  text.remove_prefix(1);
  while (const auto item = read_quoted(without_leading(text, " \t\r\n,"), syntax)) {
    judge(item->text, sensitivity);
    text = item->rest;
  }
}

}  // namespace

std::vector<std::string_view> find_secrets(std::string_view text, Syntax syntax) { return Search().in(text, syntax); }

}  // namespace oomcast::masking
