#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "doctor/check.hpp"

namespace oomcast::doctor {

/// What one check has seen, of each framework, GPU or package.
class Notes {
 public:
  using Commands = std::vector<std::string>;

  void add(CheckStatus status, std::string detail, std::string advice = "", Commands commands = {});

  void ok(std::string detail, std::string advice = "") { add(CheckStatus::ok, std::move(detail), std::move(advice)); }
  void skip(std::string detail) { add(CheckStatus::skipped, std::move(detail)); }
  void warn(std::string detail, std::string advice, Commands commands = {}) {
    add(CheckStatus::warning, std::move(detail), std::move(advice), std::move(commands));
  }
  void fail(std::string detail, std::string advice, Commands commands = {}) {
    add(CheckStatus::error, std::move(detail), std::move(advice), std::move(commands));
  }

  [[nodiscard]] bool empty() const { return notes_.empty(); }

  /// With the status of the most pressing note. Where there are problems, it tells of those alone. Its text is safe to
  /// print, whatever the notes quote.
  [[nodiscard]] Check summary(std::string_view id) const;

 private:
  std::vector<Check> notes_;
};

}  // namespace oomcast::doctor
