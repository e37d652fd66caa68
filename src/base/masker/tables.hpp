// What the masker knows: which names, values and shapes are those of secrets.
#pragma once

#include <cstdint>
#include <string_view>

namespace oomcast::masking {

inline constexpr std::string_view mask = "***";

/// How strongly a name says that its value is a secret. The weaker the name, the more the value must look like one.
enum class Sensitivity : std::uint8_t {
  none,        ///< `sort_key`, `pad_token`, `token_file`
  unlikely,    ///< `token_budget`: only a random string is a secret.
  ambiguous,   ///< `model_key`, `lang_token`: all but plain words are.
  likely,      ///< `--key`: a plain word is too, but no identifier such as `state_dict`.
  credential,  ///< `api_key`: all but small numbers and paths are.
  password,    ///< All but switches and placeholders are.
};

struct NameSense {
  Sensitivity sensitivity = Sensitivity::none;
  bool is_plural = false;
  bool is_header = false;    ///< Its value has spaces, and runs to the end of the line.
  bool is_compound = false;  ///< It has several words or is in capitals, so it is no word of a sentence.
};

/// `name` may be in any style: `--api-key`, `apiKey`, `WANDB.KEY`, `PGPASSWORD`.
NameSense sense_of(std::string_view name);

bool is_secret_value(std::string_view value, Sensitivity sensitivity);
bool is_secret_variable(std::string_view name, std::string_view value);

/// Such as `val_loss`, `layer4.weight` or `NoneType`.
bool is_plain_words(std::string_view value);
bool is_random(std::string_view value);
/// Less is asked of a word that stands near the name of a secret.
bool is_nearly_random(std::string_view value);
/// Whether `value` is unlikely to be in other text by chance.
bool is_distinct(std::string_view value);
/// A word that follows a name in a sentence, as in `pass --token to log in`.
bool is_filler_word(std::string_view word);
/// A word that comes before the secret in a header, such as `Bearer`.
bool is_scheme_word(std::string_view word);

/// The length of the well-known kind of token that `text` begins with, or 0.
std::size_t token_length(std::string_view text);

/// Whether `rest`, which follows `before` in a URL, is the key to a chat.
bool is_webhook_key(std::string_view before, std::string_view rest);

/// Some programs take a secret after a word that does not say so, as in `sshpass -p`.
bool has_secret_option(std::string_view program);
bool is_secret_option(std::string_view program, std::string_view option);

/// An option that takes `user:password`.
bool is_login_option(std::string_view option);

}  // namespace oomcast::masking
