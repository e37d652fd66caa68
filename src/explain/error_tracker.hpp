#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/masker/masker.hpp"
#include "data/gpu_oom.hpp"
#include "explain/patterns.hpp"

namespace oomcast::explain {

/// A line that matches a signature, or an exception that matches none.
struct LoggedError {
  const Signature* row = nullptr;  ///< Null for an exception that matches no signature.
  Weight weight = Weight::cause;   ///< Lowered to `warning` if the job itself logged it as one.
  std::int64_t line = 0;
  std::int64_t order = 0;   ///< Like `line`, but it also counts each redraw of a bar and each part of a folded line.
  std::int64_t latest = 0;  ///< The `order` of the last repetition.
  std::string text;         ///< Masked only in `ErrorTracker::finish`, since most errors are never quoted.
  std::string figures;      ///< For a GPU OOM, the nearby lines that may contain sizes.
  std::optional<GpuOomCause> known_cause;  ///< From oomcast's own event, which knows more than the message.
  std::int64_t progress = 0;               ///< The job's progress points at the last repetition.
  bool is_raised = false;                  ///< It is part of an exception's message, not just a logged line.
  bool names_exception = false;            ///< The exception's name is on this line, so a new exception starts here.
  bool is_handled = false;                 ///< The job said that it will retry or carry on without it.
};

/// Reads a log line by line, and separates the errors that the job recovered from (passed) from the others (open). It
/// stores at most two errors for each signature, so its memory does not grow with the log.
class ErrorTracker {
 public:
  struct Result {
    std::vector<LoggedError> open;  ///< Both lists are in the order of the log.
    std::vector<LoggedError> passed;
    std::optional<LoggedError> last_failure;  ///< A line that only says the job failed, with no progress after it.
  };

  ErrorTracker(Classifier& classifier, const Masker& masker) : classifier_(&classifier), masker_(&masker) {
    classifier.restart();
  }

  /// `text` must have no terminal codes.
  void take(std::string_view text, std::int64_t line);
  /// Applies one of oomcast's own events to the GPU OOM errors seen so far.
  void take(const GpuOom& event);
  /// Pass `has_failed` if the job is known to have failed, whatever the log says.
  Result finish(bool has_failed);

 private:
  void add_error(const LineMatch& match, std::string_view text, std::int64_t line);
  void advance(const LineMatch& match);
  void gather_figures(std::string_view text);
  [[nodiscard]] bool is_superseded(const LoggedError& old, const LoggedError& fresh) const;
  [[nodiscard]] std::int64_t progress_since(const LoggedError& error) const { return progress_ - error.progress; }
  void mark_passed_if(const auto& is_past);

  Classifier* classifier_;
  const Masker* masker_;
  std::vector<LoggedError> open_;
  std::map<const Signature*, LoggedError> passed_;
  std::optional<LoggedError> last_failure_;
  std::string card_line_;  ///< The last line about the GPU's size before the first step.
  std::int64_t order_ = 0;
  std::int64_t progress_ = 0;
  // Positions in the log, counted like `LoggedError::order`.
  std::int64_t last_success_ = 0;
  std::int64_t last_error_ = 0;
  std::int64_t last_exception_ = 0;
  std::int64_t gathering_for_ = 0;  ///< The error whose `figures` are being collected.
};

}  // namespace oomcast::explain
