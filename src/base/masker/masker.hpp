// The one place where secrets are removed from text. Apply it where text enters oomcast, and before shortening the
// text, because half a secret is not recognised.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace oomcast {

/// Replaces secrets with `***`. A secret is recognised by its name, its position or its shape, or because its value was
/// added to the masker. Masking a text twice gives the same result as masking it once.
class Masker {
 public:
  /// A masker that knows the secrets in this process's environment.
  static const Masker& of_this_process();

  /// Masks `value` wherever it appears.
  void add_secret(std::string_view value);
  void add_all(const Masker& other);

  /// These functions add only the values that are secrets and are distinctive enough to search for in other text.
  void add_variable(std::string_view name, std::string_view value);
  void add_entry(std::string_view entry);  ///< `NAME=value`, as an environment holds it.
  void add_environment(const std::map<std::string, std::string, std::less<>>& environment);
  void add_command(std::span<const std::string> arguments);

  /// For messages, log lines, names and shell commands.
  [[nodiscard]] std::string text(std::string_view text) const;

  /// For source code, where `token = next(tokens)` contains no secret. The result has the same number of lines.
  [[nodiscard]] std::string code(std::string_view code) const;

  [[nodiscard]] std::vector<std::string> arguments(std::span<const std::string> arguments) const;

  /// The number of values that have been added so far.
  [[nodiscard]] std::size_t count() const { return count_; }

  /// A masker with only the values that were added after the first `count`.
  [[nodiscard]] Masker added_after(std::size_t count) const;

  /// A quick test on bytes in any format. If it fails, no text in them contains a value that was added.
  [[nodiscard]] bool may_occur_in(std::string_view bytes) const;

 private:
  void add_spellings(std::string_view value);
  [[nodiscard]] std::string hide(std::string_view text, std::vector<std::string_view> secrets, bool keeps_lines) const;

  std::vector<std::string> values_;
  std::size_t count_ = 0;
};

}  // namespace oomcast
