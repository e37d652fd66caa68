#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "explain/pattern_set.hpp"
#include "explain/signatures.hpp"

namespace oomcast::explain {

/// What one line is.
struct LineSense {
  const Signature* row = nullptr;
  std::bitset<names<Marker>.size()> markers;

  [[nodiscard]] bool is(Marker marker) const { return markers[static_cast<std::size_t>(marker)]; }
};

/// Tries all signatures and markers on each line of a log in turn.
class Classifier {
 public:
  /// `signatures` must outlive it.
  explicit Classifier(const Signatures& signatures);

  LineSense read(std::string_view line);

  /// Whether the line just read ends the problem of `row`.
  [[nodiscard]] bool ends(const Signature& row) const {
    return is_here(numbers_of(row).ended_by) && !is_here(numbers_of(row).unless);
  }

  /// Whether any line so far rules `row` out.
  [[nodiscard]] bool rules_out(const Signature& row) const { return last_seen_[numbers_of(row).unless_log] > 0; }

  /// For another log.
  void restart() { std::ranges::fill(last_seen_, 0); }

 private:
  struct Numbers {
    std::size_t match = 0;
    std::size_t unless = 0;
    std::size_t after = 0;
    std::size_t unless_log = 0;
    std::size_t ended_by = 0;
  };

  [[nodiscard]] const Numbers& numbers_of(const Signature& row) const {
    return rows_[static_cast<std::size_t>(&row - signatures_->rows.data())];
  }
  [[nodiscard]] bool is_here(std::size_t pattern) const { return last_seen_[pattern] == lines_; }
  [[nodiscard]] bool holds(const Signature& row) const;

  const Signatures* signatures_;
  PatternSet patterns_;
  std::vector<Numbers> rows_;
  std::vector<Numbers> markers_;
  std::vector<std::vector<const Signature*>> rows_by_pattern_;
  std::vector<std::int64_t> last_seen_;  ///< By pattern: the count of lines when it last matched, or 0.
  std::int64_t lines_ = 0;
};

}  // namespace oomcast::explain
