#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/masker/masker.hpp"
#include "data/report.hpp"

namespace oomcast::run {

/// Finds out why a job that oomcast started has failed: from the file that its standard error went to or else from its
/// Pythons' last words, in the light of what its memory did.
class PostMortem {
 public:
  /// Notes how much is in the file already. The job has the same standard error as this process.
  PostMortem(std::vector<std::filesystem::path> signature_files, const Masker& masker);

  struct Result {
    Explanation explanation;            ///< Empty unless the job has failed.
    std::optional<std::string> notice;  ///< If something could not be read.
  };

  /// `event` is what is known of the last failed GPU allocation, which the explanation is to agree with.
  [[nodiscard]] Result examine(const JobExit& exit, const std::string& final_output,
                               const std::optional<GpuOom>& event) const;

 private:
  struct Tail {
    std::string text;
    std::optional<std::int64_t> lines_before;  ///< Empty if there is too much before it to count.
  };

  [[nodiscard]] Tail read_standard_error() const;

  std::vector<std::filesystem::path> signature_files_;
  const Masker* masker_;
  std::optional<off_t> start_;  ///< Empty unless standard error is a file.
};

bool has_gpu_oom(const Explanation& explanation);

/// Says in a problem of memory whether that memory leaked, and changes the advice to suit.
void add_history(Problem& problem, const Report& report);

}  // namespace oomcast::run
