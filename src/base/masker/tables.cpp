#include "base/masker/tables.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/names.hpp"
#include "base/text.hpp"

namespace oomcast::masking {
namespace {

struct SecretWord {
  std::string_view word;
  Sensitivity alone = Sensitivity::unlikely;      ///< As the whole name.
  Sensitivity qualified = Sensitivity::unlikely;  ///< After a word that is in neither list of qualifiers.
  Sensitivity strong = Sensitivity::credential;   ///< After one of `credential_qualifiers`.
};

constexpr auto secret_words = [] {
  using enum Sensitivity;
  return std::to_array<SecretWord>({
      {"token", credential, ambiguous},
      {"auth", credential, credential},
      {"cred", credential, credential},
      {"pwd", credential, credential, password},
      {"psw", credential, credential, password},
      {"pass", credential, ambiguous, password},
      {"pw", credential, ambiguous, password},
      {"notify", credential, ambiguous},
      {"key", ambiguous, ambiguous},
      {"login", ambiguous, ambiguous},
      {"signature", ambiguous, ambiguous},
      {"sig", ambiguous, unlikely},
      {"sign", ambiguous, unlikely},
      {"tok"},
      {"pat"},
      {"sas"},
      {"sk"},
      {"ak"},
      {"dsn"},
      {"connection", unlikely, unlikely, unlikely},
  });
}();

/// These words have no other meaning, so they count after any word, even without a separator.
constexpr auto password_words = name_list("password", "passwd", "passphrase", "passcode", "secret");
constexpr auto credential_words = name_list("credential", "authorization", "cookie", "webhook", "bearer", "jwt");

/// In front of one of `secret_words`, these words make the name a credential.
constexpr auto credential_qualifiers = name_list(
    "access", "account", "admin", "anthropic", "api", "app", "auth", "aws", "azure", "basic", "bot", "clearml",
    "client", "comet", "consumer", "database", "db", "decryption", "deepseek", "discord", "gemini", "my", "postgres",
    "telegram", "deploy", "encryption", "ftp", "gh", "github", "gitlab", "hf", "hmac", "hub", "huggingface", "kaggle",
    "licence", "license", "mail", "master", "minio", "mlflow", "mysql", "neptune", "oauth", "openai", "oss", "pg",
    "priv", "private", "proxy", "redis", "refresh", "root", "s3", "secret", "security", "service", "session", "signing",
    "slack", "smtp", "ssh", "storage", "subscription", "swanlab", "wandb");

/// In front of one of `secret_words`, these words make the name a term of machine learning or programming.
constexpr auto harmless_qualifiers =
    name_list("answer", "audio", "backward", "best", "blank", "bos", "cache", "caption", "class", "cls", "column",
              "content", "dict", "end", "eod", "eos", "eot", "feature", "field", "first", "foreign", "forward", "group",
              "high", "image", "img", "index", "initializer", "input", "instance", "join", "label", "last", "length",
              "loss", "low", "mask", "max", "mean", "meta", "metric", "min", "modifier", "monitor", "multi", "next",
              "num", "one", "output", "pad", "padding", "partition", "per", "placeholder", "prefix", "prng", "prompt",
              "public", "query", "response", "reward", "rng", "score", "second", "sep", "single", "sort", "special",
              "split", "start", "state", "stop", "target", "text", "think", "two", "unk", "video", "vision");

/// At the end of a name, these words do not change its meaning.
constexpr auto neutral_endings = name_list("b64", "base64", "dev", "header", "hex", "json", "list", "prod", "raw",
                                           "read", "str", "string", "url", "val", "value", "write");

/// At the end of a name, these words mean that the value only describes a secret, or that the name is a file name.
constexpr auto describing_endings = name_list(
    "commit", "count", "dim", "dir", "env", "error", "field", "file", "format", "hash", "len", "length", "method",
    "mode", "name", "path", "py", "revision", "sh", "size", "stdin", "timeout", "txt", "type", "var", "yaml", "yml");

/// A name that begins with one of these is mostly a switch or a count, as `--use-auth` is.
constexpr auto switch_beginnings = name_list("add", "allow", "ask", "disable", "enable", "has", "is", "max", "min",
                                             "no", "num", "require", "skip", "use", "with", "without");

constexpr auto switch_values = name_list("true", "false", "none", "null", "nil", "yes", "no", "on", "off", "0", "1");

/// Usual values of options such as `--key` and `--pooling-token` in machine learning.
constexpr auto common_values =
    name_list("cls", "id", "image", "label", "last", "length", "loss", "mean", "query", "text");

/// These stay plain words when a number follows them, unlike `hunter2`.
constexpr auto numbered_words = name_list("bfloat", "block", "complex", "conv", "epoch", "float", "head", "hidden",
                                          "layer", "level", "linear", "llama", "resnet", "stage", "step");

constexpr auto filler_words = name_list("a", "an", "and", "argument", "expected", "flag", "for", "if", "in", "instead",
                                        "is", "must", "not", "option", "optional", "or", "str", "the", "to", "was");

/// The prefixes of well-known tokens. `:AA` follows the number of a Telegram bot.
constexpr auto token_prefixes =
    name_list("rk_live_", "sk-ant-", "sk-proj-", "ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-",
              "xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-", "AKIA", "AKID", "LTAI", "AIza", "nvapi-", "wandb_v1_",
              "pypi-AgE", "dckr_pat_", "GOCSPX-", "eyJ", "ya29.", ":AA");
/// Ordinary names begin with these too, so the rest must look random.
constexpr auto ambiguous_prefixes =
    name_list("hf_", "sk-", "sk_", "api_org_", "gsk_", "r8_", "xai-", "npm_", "dapi", "pplx-", "ASIA", "hvs.", "SG.");
/// The prefixes, from either list, of tokens that contain dots.
constexpr auto dotted_prefixes = name_list("eyJ", "ya29.", "SG.");
constexpr std::size_t shortest_token_tail = 12;

/// The lengths of the lines of a private key in PEM and in OpenSSH's format.
constexpr std::array<std::size_t, 2> key_line_lengths{64, 70};

constexpr auto webhook_paths = name_list("hooks.slack.com/", "/bot/v2/hook/", "/bot/hook/", "/api/webhooks/",
                                         "/webhookb2/", "api.telegram.org/", "hc-ping.com/", "sctapi.ftqq.com/");

struct SecretOption {
  std::string_view program;
  std::string_view option;
};

constexpr auto secret_options = std::to_array<SecretOption>({{"wandb", "login"},
                                                             {"swanlab", "login"},
                                                             {"vault", "login"},
                                                             {"login", "-p"},
                                                             {"login", "-k"},
                                                             {"sshpass", "-p"},
                                                             {"mysql", "-p"},
                                                             {"mysqldump", "-p"},
                                                             {"mongo", "-p"},
                                                             {"mongosh", "-p"},
                                                             {"twine", "-p"},
                                                             {"redis-cli", "-a"},
                                                             {"ossutil", "-k"},
                                                             {"curl", "-b"},
                                                             {"curl", "-u"},
                                                             {"zip", "-P"},
                                                             {"unzip", "-P"}});

constexpr auto login_options =
    name_list("-u", "-U", "--user", "--username", "--proxy", "--proxy-user", "--userpwd", "--login");

/// No hyperparameter is this long.
constexpr std::size_t longest_harmless_value = 512;
/// A longer name is not examined, which keeps the search linear.
constexpr std::size_t longest_name = 128;
/// Numbers and words up to these lengths are common in hyperparameters and identifiers.
constexpr std::size_t longest_small_number = 6;
constexpr std::size_t longest_count = 13;
constexpr std::size_t longest_plain_word = 20;
/// From these lengths on, a string is unlikely to be an ordinary word, or to appear in other text by chance.
constexpr std::size_t shortest_random = 16;
constexpr std::size_t shortest_nearly_random = 8;
constexpr std::size_t shortest_distinct_words = 12;
/// A shorter value of a variable would appear in other text by chance.
constexpr std::size_t shortest_variable = 6;

bool is_among(const auto& table, std::string_view word) { return std::ranges::find(table, word) != table.end(); }

constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

/// Whether `test` holds for any run of letters and digits in `text`.
bool has_run(std::string_view text, const auto& test) {
  while (!text.empty()) {
    const std::string_view run(text.begin(), std::ranges::find_if_not(text, is_alphanumeric));
    if (!run.empty() && test(run)) return true;
    text.remove_prefix(std::min(text.size(), run.size() + 1));
  }
  return false;
}

bool is_plain_word(std::string_view run) {
  const auto digits = static_cast<std::size_t>(std::ranges::count_if(run, is_digit));
  const auto capitals = static_cast<std::size_t>(std::ranges::count_if(run, is_upper));
  // A count, perhaps with a unit, as in `300B`.
  if (std::ranges::all_of(run.substr(0, run.size() - 1), is_digit)) return run.size() <= longest_count;
  const std::string_view stem = run.substr(0, run.find_last_not_of("0123456789") + 1);
  if (digits <= 4 && is_among(numbered_words, stem)) return true;
  if (digits > 0) return run.size() <= longest_small_number && digits <= 2 && capitals <= 1;
  return run.size() <= longest_plain_word && (run.size() <= longest_small_number || 4 * capitals <= run.size());
}

bool is_random_run(std::string_view run) { return run.size() >= shortest_random && !is_plain_word(run); }

/// Recognises values such as a UUID, whose short groups would each pass for a word.
bool is_grouped_hex(std::string_view value) {
  return value.size() >= shortest_random &&
         value.find_first_not_of("0123456789abcdefABCDEF-") == std::string_view::npos;
}

/// The words of a name in lower case, without the number in `KEY2` or `KEY_2`.
std::vector<std::string> words_of_name(std::string_view name) {
  std::string spaced;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const bool begins_word =
        at > 0 && is_upper(name[at]) && (!is_upper(name[at - 1]) || (at + 1 < name.size() && is_lower(name[at + 1])));
    if (begins_word) spaced += ' ';
    spaced += is_alphanumeric(name[at]) ? name[at] : ' ';
  }
  std::vector<std::string> found;
  for (const std::string_view word : words(spaced, " ")) found.push_back(lowercase(word));
  while (found.size() > 1 && is_among(neutral_endings, found.back())) found.pop_back();
  if (!found.empty()) found.back().erase(found.back().find_last_not_of("0123456789") + 1);
  std::erase(found, "");
  return found;
}

/// The sensitivity of a name that ends in `word`, where `before` is the previous word.
Sensitivity sensitivity_of_word(std::string_view before, std::string_view word) {
  const bool is_plural = word.ends_with('s') && !word.ends_with("ss") && word != "sas";
  if (is_plural) word.remove_suffix(1);
  const auto ends_word = [&](std::string_view ending) { return word.ends_with(ending); };
  if (std::ranges::any_of(password_words, ends_word)) return Sensitivity::password;
  if (std::ranges::any_of(credential_words, ends_word)) return Sensitivity::credential;
  for (const SecretWord& row : secret_words) {
    if (!ends_word(row.word)) continue;
    const std::string_view glued = word.substr(0, word.size() - row.word.size());
    if (!glued.empty()) before = glued;
    if (is_among(credential_qualifiers, before)) return row.strong;
    if (!glued.empty() && row.word != "key" && row.word != "token") continue;
    if (is_among(harmless_qualifiers, before)) return Sensitivity::none;
    if (!glued.empty() || (is_plural && row.word != "cred")) return Sensitivity::unlikely;
    return before.empty() ? row.alone : row.qualified;
  }
  return Sensitivity::none;
}

/// A qualifier may also come last, as in `token_hf`, or be the whole option, as in `--wandb`.
Sensitivity sensitivity_of_last_qualifier(std::string_view name, const std::vector<std::string>& parts) {
  if (parts.size() > 2 || !is_among(credential_qualifiers, parts.back())) return Sensitivity::none;
  if (parts.size() == 2) return sensitivity_of_word(parts.back(), parts.front());
  return name.starts_with("--") ? Sensitivity::unlikely : Sensitivity::none;
}

/// `$TOKEN`, `{token}`, `%s` or the mask itself.
bool is_placeholder(std::string_view value) {
  if (value.starts_with(mask)) {
    const std::string_view rest = value.substr(mask.size());
    return rest.empty() || rest.front() == '.' || rest.front() == ':' || static_cast<unsigned char>(rest.front()) > 127;
  }
  if (value.starts_with("$(") || value == "%s" || (value.ends_with(' ') && is_scheme_word(trim(value)))) return true;
  if (value.starts_with('$') && std::ranges::all_of(value.substr(1), [](char c) { return is_upper(c) || c == '_'; }))
    return true;
  for (const std::string_view lead : {"Bearer ", "$"}) value.remove_prefix(value.starts_with(lead) ? lead.size() : 0);
  return value.starts_with('{') && value.ends_with('}') && !contains(value, "\":") && !contains(value, "':") &&
         is_plain_words(value);
}

/// A key in base64 may begin with a slash too.
bool is_path(std::string_view value) {
  if (value.starts_with("~/") || value.starts_with("./") || value.starts_with("../")) return true;
  const bool may_be_base64 = value.size() >= shortest_random && value.find_first_of("._-") == std::string_view::npos;
  return value.starts_with('/') && (!may_be_base64 || is_plain_words(value) || lowercase(value) == value);
}

/// `<pad>`, `[CLS]` or `<|endoftext|>`.
bool is_special_token(std::string_view value) {
  const bool is_enclosed = (value.starts_with('<') && value.ends_with('>')) ||
                           (value.starts_with('[') && value.ends_with(']') && lowercase(value) != value);
  return is_enclosed && !contains(value, ",") && is_plain_words(value);
}

std::size_t key_line_length(std::string_view text) {
  const auto is_base64 = [](char c) { return is_alphanumeric(c) || c == '+' || c == '/' || c == '='; };
  text = text.substr(0, key_line_lengths.back() + 1);
  const std::string_view line(text.begin(), std::ranges::find_if_not(text, is_base64));
  const bool is_key = std::ranges::count(key_line_lengths, line.size()) > 0 && has_run(line, is_random_run) &&
                      std::ranges::count_if(line, is_upper) > 8 && std::ranges::count_if(line, is_lower) > 8;
  return is_key ? line.size() : 0;
}

}  // namespace

NameMeaning meaning_of(std::string_view name) {
  if (name.size() > longest_name || name.ends_with(".json")) return {};
  const std::vector<std::string> parts = words_of_name(name);
  if (parts.empty() || is_among(describing_endings, parts.back())) return {};
  const auto at = [&](std::size_t i) {
    return sensitivity_of_word(i > 0 ? std::string_view(parts[i - 1]) : "", parts[i]);
  };
  const std::string& last = parts.back();
  NameMeaning meaning{.sensitivity = at(parts.size() - 1),
                      .is_plural = (last.ends_with('s') && !last.ends_with("ss")) || name.ends_with("list"),
                      .is_header = last == "authorization" || last == "cookie",
                      .is_compound = parts.size() > 1 || std::ranges::none_of(name, is_lower)};
  if (meaning.sensitivity == Sensitivity::none) meaning.sensitivity = sensitivity_of_last_qualifier(name, parts);
  // In the middle of a name the word counts for less: `API_KEY_2B` is a secret, but `token_budget` is not.
  for (std::size_t i = 0; i + 1 < parts.size() && meaning.sensitivity < Sensitivity::ambiguous; ++i) {
    if (at(i) == Sensitivity::none) continue;
    const bool is_strong = sensitivity_of_word("sort", parts[i]) != Sensitivity::none ||
                           (i > 0 && is_among(credential_qualifiers, parts[i - 1]));
    meaning.sensitivity = is_strong ? Sensitivity::ambiguous : Sensitivity::unlikely;
  }
  if (is_among(switch_beginnings, parts.front()))
    meaning.sensitivity = std::min(meaning.sensitivity, Sensitivity::ambiguous);
  return meaning;
}

bool is_secret_value(std::string_view value, Sensitivity sensitivity) {
  if (sensitivity == Sensitivity::none) return false;
  if (value.size() > longest_harmless_value) return sensitivity > Sensitivity::unlikely || is_random(value);
  const bool is_punctuation = value.size() <= mask.size() && std::ranges::none_of(value, is_alphanumeric);
  if (is_punctuation || is_placeholder(value) || is_among(switch_values, lowercase(value))) return false;
  if (sensitivity == Sensitivity::password) return true;
  const bool is_small_number =
      to_number<double>(value) && (value.size() < longest_small_number || contains(value, "."));
  if (is_small_number || is_path(value) || is_special_token(value) || is_among(common_values, value)) return false;
  if (sensitivity == Sensitivity::unlikely) return is_random(value);
  if (sensitivity == Sensitivity::likely && value.find_first_of("_.") == std::string_view::npos) return true;
  return sensitivity == Sensitivity::credential || !is_plain_words(value);
}

bool is_secret_variable(std::string_view name, std::string_view value) {
  const Sensitivity sensitivity = meaning_of(name).sensitivity;
  if (sensitivity == Sensitivity::password && !(is_path(value) && is_plain_words(value)))
    return value.size() > mask.size() && is_secret_value(value, sensitivity);
  if (sensitivity == Sensitivity::none || is_path(value)) return false;
  if (value.size() < shortest_variable && (value.size() <= mask.size() || is_plain_words(value))) return false;
  const bool is_long_key = sensitivity == Sensitivity::ambiguous && value.size() >= shortest_distinct_words;
  return is_secret_value(value, is_long_key ? Sensitivity::likely : sensitivity);
}

bool is_plain_words(std::string_view value) {
  return !is_grouped_hex(value) && !has_run(value, [](std::string_view run) { return !is_plain_word(run); });
}

bool is_random(std::string_view value) {
  if (is_grouped_hex(value)) return true;
  return value.find_first_of(" :") == std::string_view::npos && !is_path(value) && has_run(value, is_random_run);
}

bool is_nearly_random(std::string_view value) {
  const auto is_mixed = [](std::string_view run) {
    return run.size() >= shortest_nearly_random && std::ranges::any_of(run, is_digit) && !is_plain_word(run);
  };
  return is_random(value) || (!is_path(value) && has_run(value, is_mixed));
}

bool is_distinct(std::string_view value) {
  return value.size() >= (is_plain_words(value) ? shortest_distinct_words : shortest_variable) && !is_path(value);
}

bool is_filler_word(std::string_view word) { return is_among(filler_words, lowercase(word)); }

bool is_scheme_word(std::string_view word) { return is_among(name_list("basic", "bearer", "token"), lowercase(word)); }

std::size_t token_length(std::string_view text) {
  const auto begins_text = [&](std::string_view prefix) { return text.starts_with(prefix); };
  const auto* prefix = std::ranges::find_if(token_prefixes, begins_text);
  const bool is_certain = prefix != token_prefixes.end();
  if (!is_certain) prefix = std::ranges::find_if(ambiguous_prefixes, begins_text);
  if (!is_certain && prefix == ambiguous_prefixes.end()) return key_line_length(text);
  const bool has_dots = is_among(dotted_prefixes, *prefix);
  const auto belongs = [&](char c) { return is_alphanumeric(c) || c == '_' || c == '-' || (c == '.' && has_dots); };
  // Only a bounded part is checked, so that a line full of prefixes costs no more than any other line.
  const std::string_view front = text.substr(prefix->size(), longest_name);
  const std::string_view tail(front.begin(), std::ranges::find_if_not(front, belongs));
  if (tail.size() < shortest_token_tail || (!is_certain && !has_run(tail, is_random_run))) return key_line_length(text);
  return static_cast<std::size_t>(std::find_if_not(tail.end(), text.end(), belongs) - text.begin());
}

bool is_webhook_key(std::string_view before, std::string_view rest) {
  // An HTTP client's error has Slack's path without the host: a team, a bot and the key.
  if (before.ends_with("/services/") && rest.starts_with('T') && contains(rest.substr(0, 16), "/B")) return true;
  return std::ranges::any_of(webhook_paths, [&](std::string_view path) { return before.ends_with(path); });
}

bool has_secret_option(std::string_view program) {
  return std::ranges::count(secret_options, program, &SecretOption::program) > 0;
}

bool is_secret_option(std::string_view program, std::string_view option) {
  return std::ranges::any_of(secret_options,
                             [&](const SecretOption& row) { return row.program == program && row.option == option; });
}

bool is_login_option(std::string_view option) { return is_among(login_options, option); }

}  // namespace oomcast::masking
