// The one place where secrets are taken out of text. It is applied where text enters oomcast, and before any cut.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast {

/// Puts `***` in place of what its name, its place or its shape marks as a secret, and of the values that it has been
/// given. Masking a second time changes nothing.
class Masker {
 public:
  /// Knows the secrets in this process's environment.
  static const Masker& of_this_process();

  /// `value` is masked wherever it turns up.
  void add_secret(std::string_view value);

  /// These add the values that are secrets, and are distinct enough to be looked for in other text.
  void add_variable(std::string_view name, std::string_view value);
  void add_entry(std::string_view entry);  ///< `NAME=value`, as an environment holds it.
  void add_environment(const std::map<std::string, std::string, std::less<>>& environment);
  void add_command(std::span<const std::string> arguments);

  /// For messages, log lines, names and shell commands.
  [[nodiscard]] std::string text(std::string_view text) const;

  /// For source code, where `token = next(tokens)` holds no secret. The result has as many lines.
  [[nodiscard]] std::string code(std::string_view code) const;

  [[nodiscard]] std::vector<std::string> arguments(std::span<const std::string> arguments) const;

 private:
  void add_spellings(std::string_view value);
  [[nodiscard]] std::string hide(std::string_view text, std::vector<std::string_view> secrets, bool keeps_lines) const;

  std::vector<std::string> values_;
};

}  // namespace oomcast
