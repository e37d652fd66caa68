#pragma once

#include "base/masker/masker.hpp"
#include "data/gpu_oom.hpp"
#include "data/report.hpp"
#include "explain/patterns.hpp"
#include "logs/text_file.hpp"

namespace oomcast::explain {

/// Finds out from a job's log why it failed.
class Explainer {
 public:
  /// Throws `UserError` if the signatures cannot be compiled. `masker` hides secrets in the lines that are quoted.
  explicit Explainer(Signatures signatures, Masker masker = Masker::of_this_process())
      : signatures_(std::move(signatures)), classifier_(signatures_), masker_(std::move(masker)) {}

  /// Reads the log in constant memory. Pass `has_failed` if the job is known to have failed, and `event` if oomcast saw
  /// it run out of GPU memory. Throws `UserError` if the log is not text.
  Explanation explain(logs::Input log, bool has_failed = false, std::optional<GpuOom> event = std::nullopt);

  [[nodiscard]] const Signatures& signatures() const { return signatures_; }

 private:
  Signatures signatures_;
  Classifier classifier_;
  Masker masker_;
};

/// The summary and advice for a kind of problem that is known from other evidence than a line of the log.
Problem problem_of_kind(std::string_view kind, const Signatures& signatures);

}  // namespace oomcast::explain
