#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/masker/masker.hpp"
#include "data/gpu_oom.hpp"
#include "explain/classifier.hpp"

namespace oomcast::explain {

/// A line that a signature matches, or an exception that none does.
struct Sighting {
  const Signature* row = nullptr;  ///< Null for the exception.
  Weight weight = Weight::cause;   ///< No more than a warning if the job only logged it.
  std::int64_t line = 0;
  std::int64_t order = 0;   ///< A count of lines, in which each drawing of a bar and each part of a folded line is one.
  std::int64_t latest = 0;  ///< The same, of its last repetition.
  std::string text;         ///< Secrets are masked by `Trail::finish`, since most sightings are never quoted.
  std::string figures;      ///< For a GPU that is out of memory: the lines around it that may give sizes.
  std::optional<GpuOomCause> known_cause;  ///< From oomcast's own event, which knows more than the message.
  std::int64_t progress = 0;
  bool is_raised = false;        ///< It is an exception's message, and not just a line of the log.
  bool names_exception = false;  ///< On this very line, so it is not the rest of an earlier one's message.
  bool is_handled = false;       ///< The job has said that it will try again or do without.
};

/// Follows a log, and keeps apart the troubles that the job got past and those that it did not. It holds at most two
/// sightings for each signature.
class Trail {
 public:
  struct End {
    std::vector<Sighting> open;  ///< Both in the order of the log.
    std::vector<Sighting> passed;
    std::optional<Sighting> last_failure;  ///< A line that says only that the job failed, with no progress after it.
  };

  Trail(Classifier& classifier, const Masker& masker) : classifier_(&classifier), masker_(&masker) {
    classifier.restart();
  }

  /// `text` is plain.
  void take(std::string_view text, std::int64_t line);
  /// An event of oomcast's own settles the errors of a GPU that have been taken so far.
  void take(const GpuOom& event);
  /// `has_failed` is whether the job is known to have, whatever the log says.
  End finish(bool has_failed);

 private:
  void sight(const LineSense& sense, std::string_view text, std::int64_t line);
  void advance(const LineSense& sense);
  void gather_figures(std::string_view text);
  [[nodiscard]] bool is_superseded(const Sighting& old, const Sighting& fresh) const;
  [[nodiscard]] std::int64_t progress_since(const Sighting& sighting) const { return progress_ - sighting.progress; }
  void pass_if(const auto& is_past);

  Classifier* classifier_;
  const Masker* masker_;
  std::vector<Sighting> open_;
  std::map<const Signature*, Sighting> passed_;
  std::optional<Sighting> last_failure_;
  std::string card_;  ///< The last line about the GPU's size before the first step.
  std::int64_t order_ = 0;
  std::int64_t progress_ = 0;
  std::int64_t last_success_ = 0;  ///< An `order`, as are the next three.
  std::int64_t last_trouble_ = 0;
  std::int64_t last_exception_ = 0;
  std::int64_t gathering_for_ = 0;
};

}  // namespace oomcast::explain
