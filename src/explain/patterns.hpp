// Matches text against the patterns of signatures. RE2 does the matching, so the time is linear in the text, whatever a
// user's pattern or a log contains. Case is ignored, and text is treated as bytes, so invalid UTF-8 does no harm.
#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>

#include "explain/signatures.hpp"

namespace oomcast::explain {

/// Why `pattern` cannot be used. Empty if the pattern is fine.
std::optional<std::string> pattern_error(const std::string& pattern);

/// The text of the group named `group`, for each match in `text`.
std::vector<std::string_view> captures(const std::string& pattern, const std::string& group, std::string_view text);

/// The offset of the first match in `text`, or 0 if there is no match.
std::size_t match_position(const std::string& pattern, std::string_view text);

/// The signature and the markers that one line matches.
struct LineMatch {
  const Signature* row = nullptr;
  std::bitset<names<Marker>.size()> markers;

  [[nodiscard]] bool is(Marker marker) const { return markers[static_cast<std::size_t>(marker)]; }
};

/// Tries all signatures and markers on each line of a log in turn.
class Classifier {
 public:
  /// `signatures` must outlive the classifier. Throws `UserError` if they cannot be compiled.
  explicit Classifier(const Signatures& signatures);
  ~Classifier();

  LineMatch read(std::string_view line);

  /// Whether the line just read shows that the problem of `row` is over.
  [[nodiscard]] bool ends(const Signature& row) const {
    return is_here(ids_of(row).ended_by) && !is_here(ids_of(row).unless);
  }

  /// Whether any line so far matched the `unless_log` of `row`.
  [[nodiscard]] bool rules_out(const Signature& row) const { return last_seen_[ids_of(row).unless_log] > 0; }

  /// Forgets the lines so far, so that another log can be read.
  void restart() { std::ranges::fill(last_seen_, 0); }

 private:
  class PatternSet;

  struct PatternIds {
    std::size_t match = 0;
    std::size_t unless = 0;
    std::size_t after = 0;
    std::size_t unless_log = 0;
    std::size_t ended_by = 0;
  };

  [[nodiscard]] const PatternIds& ids_of(const Signature& row) const {
    return rows_[static_cast<std::size_t>(&row - signatures_->rows.data())];
  }
  [[nodiscard]] bool is_here(std::size_t pattern) const { return last_seen_[pattern] == lines_; }
  [[nodiscard]] bool applies(const Signature& row) const;

  const Signatures* signatures_;
  std::unique_ptr<PatternSet> patterns_;
  std::vector<PatternIds> rows_;
  std::vector<PatternIds> markers_;
  std::vector<std::vector<const Signature*>> rows_by_pattern_;
  std::vector<std::int64_t> last_seen_;  ///< For each pattern, the value of `lines_` at its last match, or 0.
  std::int64_t lines_ = 0;
};

}  // namespace oomcast::explain
