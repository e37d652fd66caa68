// The masker's knowledge of which names, values and shapes belong to secrets.
#pragma once

#include <cstdint>
#include <string_view>

namespace oomcast::masking {

inline constexpr std::string_view mask = "***";

/// How strongly a name suggests that its value is a secret. The weaker the name, the more the value must look like a
/// secret to be masked.
enum class Sensitivity : std::uint8_t {
  none,        ///< `sort_key`, `pad_token`, `token_file`
  unlikely,    ///< `token_budget`: only a random string is masked.
  ambiguous,   ///< `model_key`, `lang_token`: anything but plain words is masked.
  likely,      ///< `--key`: a plain word is masked too, but not an identifier such as `state_dict`.
  credential,  ///< `api_key`: anything but a small number or a path is masked.
  password,    ///< Anything but a switch or a placeholder is masked.
};

struct NameMeaning {
  Sensitivity sensitivity = Sensitivity::none;
  bool is_plural = false;
  bool is_header = false;    ///< Its value has spaces, and runs to the end of the line.
  bool is_compound = false;  ///< It has several words or is in capitals, so it is not ordinary prose.
};

/// `name` may be in any style: `--api-key`, `apiKey`, `WANDB.KEY`, `PGPASSWORD`.
NameMeaning meaning_of(std::string_view name);

bool is_secret_value(std::string_view value, Sensitivity sensitivity);
bool is_secret_variable(std::string_view name, std::string_view value);

/// Whether `value` consists of ordinary words, as `val_loss`, `layer4.weight` and `NoneType` do.
bool is_plain_words(std::string_view value);
bool is_random(std::string_view value);
/// A weaker test than `is_random`, for a word that is near the name of a secret.
bool is_nearly_random(std::string_view value);
/// Whether `value` is unlikely to be in other text by chance.
bool is_distinct(std::string_view value);
/// A word that follows a name in a sentence, as in `pass --token to log in`.
bool is_filler_word(std::string_view word);
/// A word that comes before the secret in a header, such as `Bearer`.
bool is_scheme_word(std::string_view word);

/// The length of the well-known kind of token that `text` begins with, or 0.
std::size_t token_length(std::string_view text);

/// Whether `rest`, which follows `before` in a URL, is the secret part of a webhook.
bool is_webhook_key(std::string_view before, std::string_view rest);

/// Some programs take a secret after an option whose name does not reveal that, as in `sshpass -p`.
bool has_secret_option(std::string_view program);
bool is_secret_option(std::string_view program, std::string_view option);

/// An option that takes `user:password`.
bool is_login_option(std::string_view option);

}  // namespace oomcast::masking
