#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/decisions.hpp"
#include "base/masker/masker.hpp"
#include "data/report.hpp"
#include "explain/explainer.hpp"

namespace oomcast::run {

/// Finds out from its last output why a job that oomcast started has failed. That output is the file that its standard
/// error went to, and what its Python hooks sent as they ended.
class PostMortem {
 public:
  /// Notes the present size of standard error, which the job shares with this process.
  PostMortem(std::vector<std::filesystem::path> signature_files, const Masker& masker);

  /// Empty unless the job has crashed.
  Explanation explain(const JobExit& exit, std::string hook_output);

  /// Explains the same output again, with the facts that the analyzer knows.
  Explanation explain_again(const analyzer::KnownFailure& known);

  /// Set if the user's signatures could not be read.
  [[nodiscard]] const std::optional<std::string>& notice() const { return notice_; }

 private:
  struct Tail {
    std::string text;
    std::optional<std::int64_t> lines_before;  ///< Empty if the file is too long for its lines to be counted.
  };

  [[nodiscard]] Tail read_standard_error() const;
  explain::Explainer& explainer();

  std::vector<std::filesystem::path> signature_files_;
  const Masker* masker_;
  std::optional<off_t> start_;  ///< Empty unless standard error is a file.

  // These are filled in only if the job has failed.
  std::string hook_output_;
  std::optional<Tail> tail_;
  std::optional<explain::Explainer> explainer_;
  std::optional<std::string> notice_;
};

}  // namespace oomcast::run
