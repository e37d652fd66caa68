#pragma once

#include "base/masker/masker.hpp"
#include "data/gpu_oom.hpp"
#include "data/report.hpp"
#include "explain/classifier.hpp"
#include "logs/text_file.hpp"

namespace oomcast::explain {

/// Finds out from a job's log why it failed.
class Explainer {
 public:
  /// Throws `UserError` if the signatures cannot be compiled. `masker` is for the lines that are quoted.
  explicit Explainer(Signatures signatures, Masker masker = Masker::of_this_process())
      : signatures_(std::move(signatures)), classifier_(signatures_), masker_(std::move(masker)) {}

  /// Streams the log. `has_failed` is whether the job is known to have. Throws `UserError` if the log is no text.
  Explanation explain(logs::Input log, bool has_failed = false, std::optional<GpuOom> event = std::nullopt);

  [[nodiscard]] const Signatures& signatures() const { return signatures_; }

 private:
  Signatures signatures_;
  Classifier classifier_;
  Masker masker_;
};

}  // namespace oomcast::explain
