#include "explain/classifier.hpp"

namespace oomcast::explain {
namespace {

/// How far back `after` looks: the innermost few frames of a traceback, even with several ranks writing at once.
constexpr std::int64_t lines_of_context = 24;

}  // namespace

Classifier::Classifier(const Signatures& signatures) : signatures_(&signatures) {
  for (const Signature& row : signatures.rows) {
    rows_.push_back({patterns_.add(row.match), patterns_.add(row.unless), patterns_.add(row.after),
                     patterns_.add(row.unless_log), patterns_.add(row.ended_by)});
  }
  for (const MarkerRule& rule : signatures.markers)
    markers_.push_back({patterns_.add(rule.match), patterns_.add(rule.unless)});
  patterns_.compile();
  last_seen_.resize(patterns_.size());
  rows_by_pattern_.resize(patterns_.size());
  for (const Signature& row : signatures.rows) rows_by_pattern_[numbers_of(row).match].push_back(&row);
}

LineSense Classifier::read(std::string_view line) {
  ++lines_;
  LineSense sense;
  const auto& matched = patterns_.match(line);
  if (matched.empty()) return sense;
  for (const int pattern : matched) last_seen_[static_cast<std::size_t>(pattern)] = lines_;
  for (const int pattern : matched) {
    for (const Signature* const row : rows_by_pattern_[static_cast<std::size_t>(pattern)]) {
      if ((sense.row == nullptr || row < sense.row) && holds(*row)) sense.row = row;
    }
  }
  if (sense.row != nullptr && sense.row->kind == harmless_kind) return {};
  for (std::size_t i = 0; i < markers_.size(); ++i) {
    if (is_here(markers_[i].match) && !is_here(markers_[i].unless))
      sense.markers.set(static_cast<std::size_t>(signatures_->markers[i].marker));
  }
  return sense;
}

bool Classifier::holds(const Signature& row) const {
  const Numbers& numbers = numbers_of(row);
  const std::int64_t context = last_seen_[numbers.after];
  return !is_here(numbers.unless) && (row.after.empty() || (context > 0 && lines_ - context <= lines_of_context));
}

}  // namespace oomcast::explain
