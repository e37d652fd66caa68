#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace oomcast::logs {

/// Collects what the user should know about a file: what was assumed and what was skipped. It also makes the errors
/// that name the file, and stops the reading when too many rows are bad.
class Remarks {
 public:
  explicit Remarks(std::string file) : file_(std::move(file)) {}

  /// Adds a notice, unless it is there already.
  void note(std::string notice);

  void count_row() { ++good_rows_; }

  /// For a row that has no value, or has the wrong number of cells.
  void skip_row(std::int64_t line);

  /// For a row with a value that cannot be read. Throws `UserError` if too many rows are like that.
  void reject_row(std::int64_t line, std::string_view why);

  /// `what` names the cause and the next step.
  [[nodiscard]] UserError error(std::string_view what) const;
  [[nodiscard]] UserError error(std::int64_t line, std::string_view what) const;

  /// The error for a file that has no sample.
  [[nodiscard]] UserError no_samples() const;

  /// The notices about what was left out, each after a semicolon, for the end of an error message.
  [[nodiscard]] std::string omissions() const;

  /// Throws `UserError` if too many rows were rejected to trust the rest.
  [[nodiscard]] std::vector<std::string> notices() const;

 private:
  struct RowCount {
    std::int64_t rows = 0;
    std::int64_t first_line = 0;
  };

  [[nodiscard]] std::string skipped() const;
  void require_mostly_readable() const;

  std::string file_;
  std::vector<std::string> notices_;
  std::int64_t good_rows_ = 0;
  RowCount skipped_;
  RowCount rejected_;
  std::string first_rejection_;
};

}  // namespace oomcast::logs
