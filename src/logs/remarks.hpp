#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace oomcast::logs {

/// What there is to say about a file: what was assumed, what was skipped, and when that is too much to go on.
class Remarks {
 public:
  explicit Remarks(std::string file) : file_(std::move(file)) {}

  /// Says it once, however often it is noted.
  void note(std::string notice);

  void count_row() { ++good_rows_; }

  /// For a row that says that it has no value, or has the wrong number of cells.
  void skip_row(std::int64_t line);

  /// For a row that holds something else than it should. Throws `UserError` if that is the rule.
  void reject_row(std::int64_t line, std::string_view why);

  /// `what` names the cause and the next step.
  [[nodiscard]] UserError error(std::string_view what) const;
  [[nodiscard]] UserError error(std::int64_t line, std::string_view what) const;

  /// The error for a file that has given no sample.
  [[nodiscard]] UserError no_samples() const;

  /// The notes of what was left out, each after a semicolon, to go at the end of an error.
  [[nodiscard]] std::string omissions() const;

  /// Throws `UserError` if too much was rejected to trust the rest.
  [[nodiscard]] std::vector<std::string> notices() const;

 private:
  struct Tally {
    std::int64_t rows = 0;
    std::int64_t first_line = 0;
  };

  [[nodiscard]] std::string skipped() const;
  void require_mostly_readable() const;

  std::string file_;
  std::vector<std::string> notices_;
  std::int64_t good_rows_ = 0;
  Tally skipped_;
  Tally rejected_;
  std::string first_rejection_;
};

}  // namespace oomcast::logs
