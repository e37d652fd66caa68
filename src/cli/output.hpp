#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "base/translator.hpp"
#include "cli/parser.hpp"
#include "data/report.hpp"

namespace oomcast::cli {

/// Writes to standard output, and throws if that fails.
void print(std::string_view text);

/// Writes a line that is not the result to standard error.
void remark(std::string_view text);

/// The file to which a flag such as `--json` sends a result. The path is checked at once, so that a bad one is refused
/// before hours of work. By default an existing file is left unchanged until there is a result to replace it.
class OutputFile {
 public:
  /// A job's exit status does not tell a script whether its report was written, so an earlier one is discarded. The
  /// file is emptied, which keeps its owner and permissions, and removed if it is still empty at the end.
  enum class Earlier : std::uint8_t { keep, discard };

  /// Throws `UserError` if the path that `flag` gives cannot be written.
  OutputFile(const Arguments& arguments, const Flag& flag, Earlier earlier = Earlier::keep);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] bool is_wanted() const { return path_.has_value(); }
  [[nodiscard]] bool is_standard_output() const { return path_ == "-"; }

  /// Whether the output is the file or pipe that `other` names.
  [[nodiscard]] bool is_same_as(const std::string& other) const;

  /// Throws `UserError` if the output would overwrite `input`.
  void protect(const std::string& input) const;

  /// Does nothing if the flag was not given.
  void write(std::string_view content) const;

  /// Whether the output goes to standard output, under any name. Nothing else may then be printed.
  [[nodiscard]] bool takes_standard_output() const { return is_standard_output() || is_same_as("/proc/self/fd/1"); }

  /// Writes `content`, and prints `text` unless standard output is taken.
  void deliver(std::string_view content, std::string_view text) const;

  /// Throws `UserError` if two of `files` would write to the same place.
  static void keep_apart(std::initializer_list<const OutputFile*> files);

 private:
  void discard_earlier();

  std::string_view flag_;
  std::optional<std::string> path_;
  Descriptor existing_;
  bool was_cleared_ = false;
};

/// Where `--json` and `--html` send a report.
struct ReportFiles {
  /// Throws `UserError` if either cannot be written, or both go to one place.
  explicit ReportFiles(const Arguments& arguments, OutputFile::Earlier earlier = OutputFile::Earlier::keep);

  void protect(const std::string& input) const;
  [[nodiscard]] bool take_standard_output() const;

  /// Tries to write both files before it throws. `name` is the page's title for a report without a run.
  void write(const Report& report, const std::string& name = {}) const;

  OutputFile json;
  OutputFile html;
  Language language = Language::en;
};

}  // namespace oomcast::cli
