#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/descriptor.hpp"

namespace oomcast::cli {

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);

/// Writes a line that is not the result to standard error.
void remark(std::string_view text);

/// Where `--json` goes. It is tried at once, so that a bad path is refused before hours of work, but a file that is
/// there is left whole until there is a result to replace it with.
class JsonOutput {
 public:
  /// Throws `UserError` if `path` cannot be written.
  explicit JsonOutput(std::optional<std::string> path);

  [[nodiscard]] bool is_standard_output() const { return path_ == "-"; }

  /// Whether the output is the file or pipe that `other` names.
  [[nodiscard]] bool is_same_as(const std::string& other) const;

  /// Throws `UserError` if the output would overwrite `input`.
  void protect(const std::string& input) const;

  /// Does nothing if `--json` was not given.
  void write(std::string_view json) const;

  /// Writes `json`, and prints `text` unless standard output is the JSON's.
  void deliver(std::string_view json, std::string_view text) const;

 private:
  std::optional<std::string> path_;
  Descriptor existing_;
};

}  // namespace oomcast::cli
